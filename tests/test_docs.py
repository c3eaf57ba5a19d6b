import re
from pathlib import Path

from lmplay.cli import lmplay

DOCS = Path(__file__).parent.parent / "docs"


def test_every_option_in_the_docs_exists():
    commands = [*lmplay.commands.values(), *lmplay.commands["models"].commands.values()]
    options = {name for c in commands for p in c.params for name in p.opts + p.secondary_opts}
    for page in (
        "commands.md",
        "families.md",
        "guests.md",
        "training.md",
        "models.md",
        "lessons.md",
        "classroom.md",
    ):
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", (DOCS / page).read_text()))
        assert named - options - {"--help"} == set()
