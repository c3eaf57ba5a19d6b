"""Where lessons are: the shipped ones, and a person's own, to which a screen can be added."""

import re
from pathlib import Path

import msgspec
import tomli_w
from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.files import check_portable, write_atomically
from lmcore.paths import ASSETS, home
from lmcore.text.reading import read_file
from lmplay.lessons import lesson
from lmplay.state.session import Session

SHIPPED = ASSETS / "lessons"
ENDING = ".toml"


def own_folder() -> Path:
    return home() / "lessons"


def listed(own: Path) -> dict[str, Path]:
    """By name. A shipped file's number gives its place, and is no part of its name."""
    shipped = {file.stem.partition("-")[2]: file for file in sorted(SHIPPED.glob("*" + ENDING))}
    files = (file for file in sorted(own.glob("[!.]*")) if file.suffix.lower() == ENDING)
    return shipped | {"my " * (file.stem in shipped) + file.stem: file for file in files}


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w([\w -]{0,38}\w)?", name):
        raise LmError("a lesson's name takes up to 40 letters, digits, spaces and dashes")
    check_portable(name)


def add_step(own: Path, name: str, saying: str, session: Session) -> int:
    """Add to the end of the file, so that what its author wrote stays. Gives the step's number."""
    check_name(name)
    file = own / (name + ENDING)
    start = tomli_w.dumps({"format": lesson.FORMAT, "title": name})
    screen = msgspec.to_builtins(replace(session, lesson="", step=0))
    step = tomli_w.dumps({"step": {"say": saying, "screen": screen}})
    text = read_file(file).content if file.exists() else start
    text += "\n\n" + step.replace("[step]", "[[step]]", 1)
    steps = len(lesson.parse(text, file.name).steps)  # a file is never left worse than it was
    write_atomically(file, text.encode())
    return steps
