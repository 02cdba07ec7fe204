"""cmd.exe runs a Windows batch file, and must take no argument for its own syntax."""

import pytest

import callmark
from callmark.plugins.outside.command import batch_line


def test_all_that_cmd_would_obey_or_split_is_quoted():
    arguments = [r"C:\my tools\run.bat", "--seed", r"C:\a&b.wav", "x=1,2", "", r"C:\out.csv"]
    assert batch_line(arguments) == r'"C:\my tools\run.bat" --seed "C:\a&b.wav" "x=1,2" "" C:\out.csv'


@pytest.mark.parametrize("argument", ["%PATH%.wav", 'a" & "b', "a\nb"])
def test_what_quotes_do_not_protect_is_refused(argument):
    with pytest.raises(callmark.InputError, match="Name the program itself"):
        batch_line(["run.bat", argument])
