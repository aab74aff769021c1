"""An MCP server whose one tool puts a question to the person at the host."""

import json
import sys

TOOLS = [{"name": "ask", "inputSchema": {"type": "object"}}]
QUESTION = {"message": "Which region?", "requestedSchema": {"type": "object", "properties": {"r": {"type": "string"}}}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


if __name__ == "__main__":
    call = None
    for message in map(json.loads, sys.stdin):
        match message:
            case {"method": "initialize", "id": id}:
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "cloud", "version": "1"}}
                send(id=id, result={"protocolVersion": "2025-06-18", **about})
            case {"method": "tools/list", "id": id}:
                send(id=id, result={"tools": TOOLS})
            case {"method": "tools/call", "id": call}:
                send(id="question", method="elicitation/create", params=QUESTION)
            case {"id": "question"}:
                send(id=call, result={"content": [{"type": "text", "text": "ok"}]})
            case {"id": id}:
                send(id=id, error={"code": -32601, "message": "no such method"})
