import pytest

from api.visible import visible


@pytest.mark.parametrize(
    "text",
    ["ls -l\n\tdone", "你好，世界　", "café Ελλάδα مرحبا", "❤️ 👩‍💻 🏳️‍🌈", "", "\u2139\ufe0f ™️ ‼️ 1️⃣", "می\u200cخواهم"],
)
def test_ordinary_text_is_left_alone(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    "code", [0x1B, 0x0D, 0x08, 0x7F, 0x9B, 0xA0, 0x200B, 0x200C, 0x200D, 0x202E, 0x3164, 0xFE0F, 0xE0041]
)
def test_a_character_that_hides_or_moves_text_is_spelt_out(code):
    assert visible(f"a{chr(code)}b") == f"a<U+{code:04X}>b"
