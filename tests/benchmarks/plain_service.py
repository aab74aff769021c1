"""What the same libraries give with no effort: one save a request, and no rules, views or tokens."""

from typing import Annotated

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate
from fastapi import Body, FastAPI

app, store = FastAPI(), Application()


class Request(Aggregate):
    def __init__(self, fields):
        self.fields = fields


@app.post("/v1/commands/request_wake")
def save(fields: Annotated[dict[str, str], Body()]):
    return {"position": store.save(Request(fields))[0].notification.id}
