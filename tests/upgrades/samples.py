"""The frozen samples, put where a release left them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg


def frozen(format, name):
    return Path(__file__).with_name(f"format-{format}") / name


def put_in_place(format, database):
    if "://" in database:
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute(frozen(format, "postgres.sql").read_text("utf-8"))
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(frozen(format, "sqlite.sql").read_text("utf-8"))
