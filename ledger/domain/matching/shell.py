"""The simple commands of a shell's command line."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Words = tuple[str, ...]

LONGEST_LINE = 10_000
_JOINING = ("program", "list", "pipeline")
# The parser and a shell disagree at the edges of the grammar. So a plain line is also held to these few forms, in
# which nothing is expanded or escaped.
_WORD = r"""(?![=~])(?:[\w./:=@,+%^-]|(?<![=:])~|'[^']*'|"[^"$`\\!]*")+"""
_is_plain_command = re.compile(rf"(?![^ \t]*=){_WORD}(?:[ \t]+{_WORD})*").fullmatch
_is_between_commands = re.compile(rb"[ \t]*(?:&&|\|\||[|;\n])[ \t\n]*").fullmatch
_is_after_the_last = re.compile(rb"[ \t]*;?[ \t\n]*").fullmatch


class Line(NamedTuple):
    """A `plain` line runs its `commands`, with just these words, and does nothing else. Any other may run more."""

    commands: tuple[Words, ...]
    plain: bool


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _commands_in(root: "Node") -> Iterator[tuple["Node", bool]]:
    """Each with whether nothing but lists and pipes is around it."""
    waiting = [(root, True)]
    while waiting:
        node, is_outermost = waiting.pop()
        if node.type == "command":
            yield node, is_outermost
        waiting += [(child, is_outermost and node.type in _JOINING) for child in reversed(node.named_children)]


def _words(command: "Node") -> Words:
    parts = [command.child_by_field_name("name"), *command.children_by_field_name("argument")]
    texts = [(part.text or b"").decode() for part in parts if part]
    with suppress(ValueError):
        return tuple(
            "".join(shlex.split(text)) if "'" in text or '"' in text or "\\" in text else text for text in texts
        )
    return tuple(texts)


def parse(text: str) -> Line:
    from tree_sitter import Parser

    if len(text) > LONGEST_LINE:
        return Line((), False)
    data = text.strip(" \t\n").encode()
    root = Parser(_bash()).parse(data).root_node
    commands, end = [], 0
    plain = not root.has_error and text.replace("\n", "").replace("\t", "").isprintable()
    for node, is_outermost in _commands_in(root):
        own, before = data[node.start_byte : node.end_byte].decode(), data[end : node.start_byte]
        commands.append(words := _words(node))
        plain = plain and is_outermost and bool(_is_between_commands(before) if end else not before)
        plain = (
            plain and bool(_is_plain_command(own)) and (words == tuple(own.split()) or list(words) == shlex.split(own))
        )
        end = node.end_byte
    return Line(tuple(filter(None, commands)), plain and bool(commands) and bool(_is_after_the_last(data[end:])))
