"""The secret labels as one encrypted file in the board, since a GitHub secret holds no more than 48 KB."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.fernet import Fernet, InvalidToken

from callmark.contract.errors import InputError
from callmark.data.folders import visible_files
from callmark.formats.files import write_whole
from callmark.tracks.hosting import PARTS

SEALED_FILE, KEY_FILE, KEY_VARIABLE = "labels.encrypted", "key.txt", "CALLMARK_KEY"
_FEWEST_BYTES = 2**16


def _label_files(secret: Path) -> dict[str, str]:
    """Latin-1 gives each byte a character, so that a table in any encoding comes back as it was."""
    paths = (path for part in PARTS for path in visible_files(secret / part))
    return {path.relative_to(secret).as_posix(): path.read_bytes().decode("latin-1") for path in paths}


def new_key(secret: Path) -> None:
    """Write a random key into the folder of secret labels."""
    write_whole(secret / KEY_FILE, Fernet.generate_key() + b"\n")


def seal(secret: Path, board: Path) -> None:
    """Encrypt the labels in `secret` into the `board`, unless the board already holds the same labels."""
    key, files = (secret / KEY_FILE).read_bytes(), _label_files(secret)
    if (board / SEALED_FILE).exists() and _unsealed(board, key, secret / KEY_FILE) == files:
        return
    packed = zlib.compress(json.dumps(files).encode())
    # Without padding, the file's size would tell how many calls there are.
    size = max(_FEWEST_BYTES, 2 ** len(packed).bit_length())
    write_whole(board / SEALED_FILE, Fernet(key.strip()).encrypt(packed.ljust(size, b"\0")))


def _unsealed(board: Path, key: bytes, source: object) -> dict[str, str]:
    try:
        packed = Fernet(key.strip()).decrypt((board / SEALED_FILE).read_bytes().strip())
    except (InvalidToken, ValueError):
        raise InputError(
            f"{source} doesn't open {board / SEALED_FILE}. Use this challenge's own {KEY_FILE}."
        ) from None
    files: dict[str, str] = json.loads(zlib.decompressobj().decompress(packed))
    return files


@contextmanager
def secret_labels(board: Path, secret: Path | None) -> Iterator[Path]:
    """Yield the `board`'s labels as a folder: `secret`, or else one decrypted with the environment's key."""
    if secret:
        if not (secret / KEY_FILE).is_file():
            raise InputError(f"{secret} has no {KEY_FILE}. Name the challenge's folder of secret labels.")
        if (board / SEALED_FILE).exists():
            _unsealed(board, (secret / KEY_FILE).read_bytes(), secret / KEY_FILE)
        yield secret
        return
    if not os.environ.get(KEY_VARIABLE):
        raise InputError(
            f"The secret labels are needed. Name their folder with --secret, or set {KEY_VARIABLE} to what "
            f"is in its {KEY_FILE}; on GitHub, as a secret of the repository."
        )
    files = _unsealed(board, os.environ[KEY_VARIABLE].encode(), KEY_VARIABLE)
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            if not Path(folder, name).resolve().is_relative_to(Path(folder).resolve()):
                raise InputError(f"{board / SEALED_FILE} names a file outside its folder. Restore it.")
            write_whole(Path(folder, name), content.encode("latin-1"))
        yield Path(folder)
