"""Where lessons are: a course in each language, and a person's own, which can be added to."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
import tomli_w
from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.files import check_portable, write_atomically
from lmcore.language import LANGUAGES
from lmcore.paths import ASSETS, home
from lmcore.text.reading import read_file
from lmplay.lessons import lesson
from lmplay.state.session import Session

SHIPPED = ASSETS / "lessons"
ENDING = ".toml"


def own_folder() -> Path:
    return home() / "lessons"


def course(code: str) -> dict[str, Path]:
    """By name, such as `counting` and `zh/counting`. A file's number only gives its place."""
    start = "" if code == "en" else code + "/"
    files = sorted((SHIPPED / code).glob("*" + ENDING))
    return {start + file.stem.partition("-")[2]: file for file in files}


def listed(own: Path, codes: Iterable[str] = LANGUAGES) -> dict[str, Path]:
    """The courses in these languages, and then the person's own lessons."""
    shipped = {name: file for code in codes for name, file in course(code).items()}
    files = (file for file in sorted(own.glob("[!.]*")) if file.suffix.lower() == ENDING)
    taken = course("en")
    return shipped | {"my " * (file.stem in taken) + file.stem: file for file in files}


def twin(name: str, code: str) -> str:
    """A shipped lesson's counterpart in a language. Any other lesson is its own."""
    is_shipped = any(name in course(other) for other in LANGUAGES)
    same = (one for one in course(code) if one.rpartition("/")[2] == name.rpartition("/")[2])
    return next(same, name) if is_shipped else name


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
