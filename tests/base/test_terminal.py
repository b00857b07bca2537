"""Users' text never drives the terminal."""

import pytest

from hetero_bench.base import terminal
from hetero_bench.reports.pages import screen
from hetero_bench.reports.pages.page import Tabular

TEXT = "a\x1b]0;title\x1b[2J\x9b\u202eb [bold]é"
SHOWN = r"a\x1b]0;title\x1b[2J\x9b\u202eb [bold]é"


def in_a_table(text):
    screen.show([Tabular("table", "", ["Model"], [[text]])])


@pytest.mark.parametrize(
    "show", [terminal.say, terminal.note, terminal.warn, lambda text: terminal.show_rows("", [("", text)]), in_a_table]
)
def test_control_characters_are_spelled_out(capsys, show):
    show(TEXT)
    assert SHOWN in "".join(capsys.readouterr())
