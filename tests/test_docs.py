import doctest
import re
from pathlib import Path

from lmplay.cli import lmplay, run

DOCS = Path(__file__).parent.parent / "docs"


def test_the_python_examples_run_as_shown():
    # A doctest would take a closing fence for part of the expected output.
    text = (DOCS / "python.md").read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    report = []
    result = doctest.DocTestRunner().run(examples, out=report.append)
    assert (report, result.attempted > 15) == ([], True)


def test_every_option_in_the_docs_exists():
    commands = [*lmplay.commands.values(), *lmplay.commands["models"].commands.values()]
    options = {name for c in commands for p in c.params for name in p.opts + p.secondary_opts}
    for page in "commands.md", "training.md", "models.md", "lessons.md", "classroom.md":
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", (DOCS / page).read_text()))
        assert named - options - {"--help"} == set()


def test_the_example_lesson_holds(capsys):
    example = re.search("```toml(.*?)```", (DOCS / "lessons.md").read_text(), re.S)
    Path("example.toml").write_text(example[1])
    assert run(["lesson", "--check", "example.toml"]) == 0
    assert capsys.readouterr().out.startswith("ok")
