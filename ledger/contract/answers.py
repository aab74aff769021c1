"""How the answers to a request's questions are keyed."""

from collections.abc import Sequence


def answer_keys(questions: Sequence[str]) -> list[str]:
    """Each question's own text. A repeated one gets a number, as in `Which? (2)`, so that no answer is lost."""
    keys: list[str] = []
    taken, last_number = set(questions), dict[str, int]()
    for text in questions:
        key, number = text, last_number.get(text, 1)
        while text in last_number and key in taken:
            number += 1
            key = f"{text} ({number})"
        last_number[text] = number
        taken.add(key)
        keys.append(key)
    return keys
