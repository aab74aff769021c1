"""An agent on the official ACP library that does what its prompt says, and writes what it met to a file."""

import asyncio
import json
import os
import sys
import uuid
from pathlib import Path

import acp
from acp import schema

KINDS = ["allow_always", "reject_always", "allow_once", "reject_once"]


def note(**facts):
    with Path(sys.argv[1]).open("a") as notes:
        notes.write(json.dumps({"pid": os.getpid(), **facts}) + "\n")


def saying(text):
    content = schema.TextContentBlock(type="text", text=text)
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)


class ToyAgent:
    cancelled = False

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        offered = schema.AgentCapabilities(load_session=True, mcp_capabilities=schema.McpCapabilities(http=True))
        return schema.InitializeResponse(protocol_version=protocol_version, agent_capabilities=offered)

    async def new_session(self, cwd, mcp_servers, **_):
        if "--logged-out" in sys.argv:
            raise acp.RequestError.auth_required()
        id = str(uuid.uuid4())
        note(new=id, mcp=[(server.url, server.headers[0].value) for server in mcp_servers])
        return schema.NewSessionResponse(session_id=id)

    async def load_session(self, cwd, session_id, **_):
        if "--forgetful" in sys.argv:
            raise acp.RequestError.resource_not_found(session_id)
        await self.client.session_update(session_id, saying("from the history"))
        note(loaded=session_id)

    async def cancel(self, session_id, **_):
        self.cancelled = True

    async def prompt(self, session_id, prompt, **_):
        text = prompt[0].text
        note(session=session_id, prompt=text)
        if "SILENT" in text:
            await asyncio.Event().wait()
        if "ERROR" in text:
            raise acp.RequestError(-32603, "the model is away")
        await self.client.session_update(session_id, saying("on it"))
        usage = schema.Usage(total_tokens=127, input_tokens=120, output_tokens=7, cached_read_tokens=100)
        update = schema.SessionUpdateTokenUsage(session_update="token_usage", usage=usage, model="toy")
        await self.client.session_update(session_id, update)
        while "ENDLESS" in text:
            os.set_blocking(1, True)
            os.write(1, b"x" * 2**20)
        if "CRASH" in text:
            os._exit(9)
        if "HANG" in text:
            await asyncio.Event().wait()
        for _ in range(text.count("ASK")):
            await self.ask(session_id, [kind for kind in KINDS if "ONLY_ALWAYS" not in text or "always" in kind])
        reason = "cancelled" if self.cancelled else "max_tokens" if "RUN_OUT" in text else "end_turn"
        return schema.PromptResponse(stop_reason=reason)

    async def ask(self, session_id, kinds):
        id = str(uuid.uuid4())
        call = schema.ToolCallStart(
            session_update="tool_call",
            tool_call_id=id,
            title="Deploy",
            kind="execute",
            raw_input={"command": "make deploy"},
        )
        await self.client.session_update(session_id, call)
        options = [schema.PermissionOption(option_id=f"o-{kind}", name="Go on", kind=kind) for kind in kinds]
        answer = await self.client.request_permission(session_id, schema.ToolCallUpdate(tool_call_id=id), options)
        note(answer=getattr(answer.outcome, "option_id", "cancelled"))


if __name__ == "__main__":
    asyncio.run(acp.run_agent(ToyAgent()))
