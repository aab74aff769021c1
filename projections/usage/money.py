"""Money as whole numbers of a unit so small that no price is rounded. Adding those is exact, and fast."""

from decimal import Context, Decimal

PLACES = 36
_EXACT = Context(prec=100)


def units(dollars: Decimal, per: int = 1) -> int:
    """The price of one thing, where `per` of them, a power of ten, cost `dollars`."""
    return int(dollars.scaleb(PLACES, _EXACT)) // per


def dollars(amount: int) -> str:
    digits = f"{amount:0{PLACES + 1}}"
    return f"{digits[:-PLACES]}.{digits[-PLACES:]}".rstrip("0").rstrip(".")
