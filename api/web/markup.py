"""Users' text as HTML in which nothing is hidden and nothing is live."""

from functools import cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from api.visible import pieces

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MOST_MARKS = 2000
_LONGEST_FORMATTED = 100_000


def marked(text: str) -> Markup:
    """Each hidden character is spelt out, and as many as a page can bear are highlighted too."""
    parts = (
        f'<mark class="unseen">{escape(piece)}</mark>' if hidden and n < 2 * _MOST_MARKS else escape(piece)
        for n, (piece, hidden) in enumerate(pieces(text))
    )
    return Markup("".join(parts))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # No links, images, references, entities or tables: each can hold words that the agent reads and a person doesn't.
    parser = MarkdownIt("zero", {"breaks": True, "maxNesting": 100})
    parser.enable(["heading", "list", "fence", "blockquote", "hr", "backticks", "emphasis", "newline"])

    def fence(_: Any, tokens: Any, n: int, *__: Any) -> str:
        label = f"<small>{marked(tokens[n].info)}</small>" if tokens[n].info else ""
        return f'<pre class="code">{label}{marked(tokens[n].content)}</pre>'

    parser.add_render_rule("text", lambda _, tokens, n, *__: str(marked(tokens[n].content)))
    parser.add_render_rule("code_inline", lambda _, tokens, n, *__: f"<code>{marked(tokens[n].content)}</code>")
    parser.add_render_rule("fence", fence)
    return parser


def markdown(text: str) -> Markup:
    if len(text) <= _LONGEST_FORMATTED:
        parser = _parser()
        tokens = parser.parse(text)
        # The parser drops what is nested past its limit.
        if all(token.level < 50 for token in tokens):
            return Markup(parser.renderer.render(tokens, parser.options, {}))
    return Markup('<pre class="code">{}</pre>').format(marked(text))
