from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI


def install(app: FastAPI) -> None:
    pass


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    yield
