import pytest

from tensorlap.common.terminal import format_ratio
from tensorlap.common.text import is_one_line, printable


@pytest.mark.parametrize("text", ["👩\u200d💻", "Pixel\u00a09", "می\u200cگویم", "山田\u3000太郎", "\U0001fae9"])
def test_ordinary_text_is_taken_and_shown_as_it_is(text):
    assert (is_one_line(text), printable(text)) == (True, text)


@pytest.mark.parametrize("text", ["a\nb", "a\tb", "\x1b[2J", "\x9b2J", "a\u2028b", "\udcff"])
def test_control_characters_are_not_one_line(text):
    assert not is_one_line(text)


def test_a_terminal_is_given_nothing_to_obey():
    assert printable("\x1b[2J\x9b\u202eab\rc\n") == "\ufffd[2J\ufffd\ufffdab c\n"


def test_a_small_ratio_is_not_rounded_to_zero():
    assert [format_ratio(ratio) for ratio in (0.00312, 0.5, 12)] == ["0.0031", "0.50", "12.00"]
