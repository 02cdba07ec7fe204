"""Writes a short system that works as it stands."""

import keyword
import re
from importlib.resources import files
from pathlib import Path
from string import Template

from callmark.contract.errors import InputError
from callmark.plugins.registry import installed_names
from callmark.tracks.registry import track_named


def new(name: str, track: str = "detection", folder: str | Path = ".", *, encoder: bool = False) -> Path:
    """Write a short system that works as it stands. An existing file is never replaced.

    Args:
        name: The file's name without `.py`.
        track: The track that the system is for.
        folder: Where to write it.
        encoder: Write an encoder, which serves every track.

    Returns:
        The file's path.
    """
    stem = name.removesuffix(".py")
    class_name = "".join(word[:1].upper() + word[1:] for word in re.split(r"[-_]", stem))
    if not class_name.isidentifier() or keyword.iskeyword(class_name) or stem.startswith("-"):
        raise InputError(
            f"{name!r} can't name a system. Start with a letter, and use letters, digits, _ and -."
        )
    if stem in installed_names():
        raise InputError(f"An installed system is called {stem}. Choose another name, such as my-{stem}.")
    kind = "encoder" if encoder else track_named(track).system_class.__name__.lower()
    starter = files("callmark.commands").joinpath("starters", f"{kind}.txt").read_text(encoding="utf-8")
    path = Path(folder, f"{stem}.py")
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(Template(starter).substitute(name=class_name))
    except FileExistsError:
        raise InputError(f"{path} is there already. Choose another name.") from None
    return path
