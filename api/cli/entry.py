"""The `attention` program."""


def main() -> None:
    from api.cli.app import app

    app()
