"""Users' text, with nothing in it hidden from the person who must judge it."""

import re
import unicodedata
from collections.abc import Iterator

# Controls, format characters (which include those that change direction), surrogates, private use, and line breaks.
_UNSEEN = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Letters and marks that are drawn as nothing: fillers, the blank Braille cell, variation selectors and unused tags.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
)
_SUSPECT = re.compile("[^\n\t -~\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]")
_JOINER, _NON_JOINER, _AS_EMOJI, _AS_TEXT, _KEYCAP = "\u200d", "\u200c", "\ufe0f", "\ufe0e", "\u20e3"
_OTHER_EMOJI = set("©®™‼⁉\u2139〰〽")
# Persian and the scripts of India put joiners inside ordinary words.
_is_shaped = re.compile("[\u0620-\u0dff]").match


def _is_pictograph(character: str) -> bool:
    return character in _OTHER_EMOJI or (
        character >= "\u2190" and unicodedata.category(character) in ("So", "Sk", "Sm")
    )


def _is_hidden(text: str, at: int) -> bool:
    character, before, after = text[at], text[at - 1 : at], text[at + 1 : at + 2]
    if character in (_AS_EMOJI, _AS_TEXT) and (_is_pictograph(before) or after == _KEYCAP):
        return False
    if character == _JOINER and (before == _AS_EMOJI or _is_pictograph(before)) and _is_pictograph(after):
        return False
    if character in (_JOINER, _NON_JOINER) and _is_shaped(before) and _is_shaped(after):
        return False
    kind = unicodedata.category(character)
    # A shell does not split words at a space that only looks like one.
    return kind in _UNSEEN or kind == "Zs" or bool(_BLANK.match(character))


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The text in order, as (piece, False), and each hidden character as (its code such as <U+202E>, True)."""
    start = 0
    for suspect in _SUSPECT.finditer(text):
        if _is_hidden(text, suspect.start()):
            yield text[start : suspect.start()], False
            yield f"<U+{ord(suspect.group()):04X}>", True
            start = suspect.end()
    yield text[start:], False


def visible(text: str) -> str:
    """Spells out control, invisible and direction-changing characters. Newlines, tabs and emoji stay."""
    return "".join(piece for piece, _ in pieces(text))
