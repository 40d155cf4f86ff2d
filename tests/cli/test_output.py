"""The format of the tables that the commands print."""

import pytest

from siplab.cli.output import print_table


def test_table_aligns_columns_by_display_width(capsys):
    print_table("Title", ["", "MCC"], [["蛋白", "0.5"], ["ac + svm", "0.125"]])
    assert capsys.readouterr().out == "\nTitle\n            MCC\n蛋白        0.5\nac + svm  0.125\n"


@pytest.mark.parametrize("terminal_type", ["dumb", "xterm"])
def test_table_is_not_truncated_to_terminal_width(capsys, monkeypatch, terminal_type):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", terminal_type)
    long_text = " ".join(["word"] * 100)
    print_table(long_text, ["method", "MCC"], [[long_text, "0.5"]])
    _, title, _, row = capsys.readouterr().out.splitlines()
    assert title == long_text
    assert row == f"{long_text}  0.5"


def test_table_does_not_parse_markup(capsys):
    text = "[bold]a[/red] :smile:"
    print_table(text, [text], [[text]])
    assert capsys.readouterr().out.splitlines()[1:] == [text] * 3
