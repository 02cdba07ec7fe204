"""Input at and past the stated limits, and a command that runs in little memory."""

import os
import resource
import struct

from support.runs import callmark_command, detection_set
from support.tables import SHOTS, labels_csv, write

HEADER = "Audiofilename,Starttime,Endtime\n"
CAP_BYTES = 2**30


def capped(*arguments, cwd):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))

    # BLAS reserves memory for each of its threads.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return callmark_command(*arguments, cwd=cwd, preexec_fn=cap, env=environment)


def _scoring(folder, rows, calls=((20, 30),)):
    write(folder / "ref" / "A" / "x.csv", labels_csv([*SHOTS, *calls]))
    write(folder / "p.csv", HEADER + rows)
    return "score", "p.csv", "ref"


def _large_file(folder):
    arguments = _scoring(folder, "")
    os.truncate(folder / "p.csv", 10**10)
    return arguments


def _recording(folder, rate, samples):
    """A file of 8-bit silence that takes no room on the disk."""
    path = detection_set(folder / "set", 1) / "A" / "r0.wav"
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, rate, 1, 8)
    path.write_bytes(
        b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", 36 + samples), layout, struct.pack("<I", samples))
    )
    os.truncate(path, 44 + samples)
    return "run", "set", "-s", "template"


# Each makes its files in a folder, and returns the command's arguments.
PAST_A_LIMIT = {
    "3,100,000 rows": (lambda folder: _scoring(folder, "x,1,2\n" * 3_100_000), "limit of 3,000,000 rows"),
    "a row of 30 million cells": (lambda folder: _scoring(folder, "1," * 30_000_000), "20,000,000 cells"),
    "a table of 10 GB": (_large_file, "300 MB"),
    "1,000,000,000 overlaps": (
        lambda folder: _scoring(folder, "x,20,30\n" * 100_000, [(20, 30)] * 10_000),
        "10,000,000",
    ),
    "290 hours of audio": (lambda folder: _recording(folder, 4000, 4000 * 3600 * 290), "100 hours"),
    "audio at 2 MHz": (lambda folder: _recording(folder, 2_000_000, 10**7), "1 kHz to 1 MHz"),
}
AT_A_LIMIT = {
    "100,000 identical predictions": lambda folder: _scoring(folder, "x,20,30\n" * 100_000),
    "10,000,000 overlaps": lambda folder: _scoring(folder, "x,20,30\n" * 100_000, [(20, 30)] * 100),
    "3,000,000 rows": lambda folder: _scoring(folder, "".join(f"x,{at},{at}.5\n" for at in range(3_000_000))),
}
