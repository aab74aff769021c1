"""The lasting links into the panel."""

from urllib.parse import quote


def item_url(public_url: str, item: str | None = None) -> str:
    """The panel with one inbox item open, or just the inbox. It holds no secret."""
    return f"{public_url}/panel/inbox" + (f"?item={quote(item, safe='')}" if item else "")
