"""Users' text as HTML in which nothing is hidden and nothing is live."""

import re

from markupsafe import Markup, escape

from api.visible import pieces

_MOST_MARKS = 2000
# A fenced block, a heading's line, or code within a line.
_STYLED = re.compile(r"(^```[^`]*```|^#{1,6} .*|`[^`\n]+`)", re.MULTILINE)


def marked(text: str) -> Markup:
    """Each hidden character is spelt out, and as many as a page can bear are highlighted too."""
    parts = (
        f'<mark class="unseen">{escape(piece)}</mark>' if hidden and n < 2 * _MOST_MARKS else escape(piece)
        for n, (piece, hidden) in enumerate(pieces(text))
    )
    return Markup("".join(parts))


def plan(text: str) -> Markup:
    """Every character as it was typed. Rendered Markdown would drop some, as it does the stars of `rm *.a *.b`."""
    parts = _STYLED.split(text, _MOST_MARKS)
    styled = (
        Markup("<b>{}</b>" if part.startswith("#") else "<code>{}</code>").format(marked(part))
        if n % 2
        else marked(part)
        for n, part in enumerate(parts)
    )
    return Markup("").join(styled)
