"""Whatever a request holds, the approver is shown it."""

import html
import re
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from api.web.markup import plan
from api.web.request_parts import lay_out


def layout_of(input, kind="tool"):
    return lay_out(SimpleNamespace(input=input, kind=kind, tool="Tool", cwd=None, approved=False))


@pytest.mark.parametrize(
    ("kind", "input"),
    [
        ("tool", {"command": "ls", "env": {"A": ["MARK"]}}),
        ("tool", {"command": ["sh", "MARK"]}),
        ("tool", {"file_path": "a", "old_string": "x", "new_string": "y", "content": "MARK"}),
        ("tool", {"file_path": "a", "content": "\n" * 5000 + "MARK"}),
        ("tool", {"edits": [{"old_string": "x", "new_string": "y", "MARK": True}]}),
        ("tool", {"edits": ["MARK"]}),
        ("tool", {**dict.fromkeys(map(str, range(500))), "last": "MARK"}),
        ("plan", {"plan": "Do it", "allowedPrompts": [{"prompt": "MARK"}]}),
        ("plan", {"plan": ["MARK"]}),
        ("question", {"questions": [{"question": "?", "options": [{"label": "a", "preview": "MARK"}]}]}),
        ("question", {"questions": [{"question": "?"}, "MARK"]}),
        ("question", {"questions": [{"question": "?", "options": ["a"] * 2000 + ["MARK"]}]}),
        ("question", {"prompt": "MARK"}),
    ],
)
def test_no_field_is_left_out(kind, input):
    assert "MARK" in repr(layout_of(input, kind))


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text("ab\n", max_size=30)] * 2)
def test_a_change_shows_all_of_the_old_text_and_all_of_the_new(old, new):
    (part,) = layout_of({"old_string": old, "new_string": new}).parts
    assert "\n".join(line.text for line in part.lines if line.change != "added") == old
    assert "\n".join(line.text for line in part.lines if line.change != "removed") == new


MARKDOWN = [
    "```",
    "`",
    "# ",
    "*",
    "__",
    "\\",
    "\n",
    "  ",
    "7. ",
    "> ",
    "---",
    "[a](b)",
    "<!-- a -->",
    "&amp;",
    "|",
    "文",
]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(MARKDOWN), max_size=40).map("".join))
@example("`a` " * 5000)
def test_styling_a_plan_loses_no_character(text):
    assert html.unescape(re.sub("<[^>]*>", "", plan(text))) == text


@pytest.mark.parametrize("changed", [[200], [0, 399]])
def test_a_few_changed_lines_in_400_are_all_that_is_marked(changed):
    old = [f"line {n}" for n in range(400)]
    new = [f"{line}!" if n in changed else line for n, line in enumerate(old)]

    (part,) = layout_of({"old_string": "\n".join(old), "new_string": "\n".join(new)}).parts

    assert [line.text for line in part.lines if line.change == "added"] == [new[n] for n in changed]
    assert [line.text for line in part.lines if line.change == "removed"] == [old[n] for n in changed]
    assert "\n".join(line.text for line in part.lines if line.change != "removed") == "\n".join(new)
    assert len(part.lines) < 20


def test_an_options_preview_is_shown_with_it_and_not_as_json():
    layout = layout_of({"questions": [{"question": "?", "options": [{"label": "a", "preview": "x\ny"}]}]}, "question")

    assert (layout.parts, layout.questions[0].options[0].preview) == ([], "x\ny")
