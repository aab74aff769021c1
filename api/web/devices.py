"""A name by which a person can tell their signed-in devices apart. It is never the browser's own text."""

# Each browser also names those that it descends from, so the first match counts.
_BROWSERS = {
    "MicroMessenger": "WeChat", "Lark": "Feishu", "Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox",
    "Chrome": "Chrome", "CriOS": "Chrome", "Safari": "Safari",
}  # fmt: skip
_SYSTEMS = {name: name for name in ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")}


def device_name(user_agent: str) -> str | None:
    found = (next((name for sign, name in known.items() if sign in user_agent), "") for known in (_SYSTEMS, _BROWSERS))
    return " · ".join(filter(None, found)) or None
