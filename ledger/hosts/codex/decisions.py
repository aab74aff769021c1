"""What a person's answer means to Codex. It rejects a whole decision that changes the input or interrupts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.hosts.asking import Answer


def codex_decision(tool: str, input: dict[str, Any], answer: "Answer") -> dict[str, Any]:
    if not answer.allows:
        return {"behavior": "deny", "message": answer.message + " End your turn now." * (answer.outcome == "abort")}
    if answer.updated_input not in (None, input):
        return {
            "behavior": "deny",
            "message": f"Only this other input was approved. Ask with it: {answer.updated_input}",
        }
    return {"behavior": "allow"}
