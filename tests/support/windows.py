"""The command line in a process of its own, whose output is a pipe."""

from support.runs import callmark_command


def succeeds(*arguments):
    """What the command prints on standard output."""
    done = callmark_command(*arguments, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout
