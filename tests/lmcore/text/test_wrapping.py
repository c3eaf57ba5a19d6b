import inspect
import textwrap

import pytest

from lmcore.text.builtin import stories_in
from lmcore.text.wrapping import unwrap
from lmcore.training import mixing
from lmcore.training.recipe import Source
from tests.helpers import shakespeare

ENGLISH, CHINESE = stories_in("en"), stories_in("zh")
VERSE = """\
The river runs below the mill, and turns
The heavy wheel from morning until night;
The miller sleeps, and all his candle burns
Away to nothing, and gives no more light.
"""
FREE_VERSE = """\
the kettle sings, and no one comes to lift
it from the flame. the window fills
with steam, and then with evening, and the
cat who knows all this, and does
not care, walks out across the frozen yard
to find the moon, and sit with it
until the milk arrives, or does not
"""
CODE = (
    "```\nthe_lines of a program, which are as long as the lines of the prose and\nstay apart\n```"
)
LIST = "- two cups of flour, sifted twice and then left to stand for a while in a\n- pinch of salt"


def as_paragraphs(text):
    return "\n\n".join(story.replace("\n", " " * text.isascii()) for story in text.split("\n\n"))


def wrapped(text, width, **options):
    return "\n".join(textwrap.fill(line, width, **options) for line in text.split("\n"))


@pytest.mark.parametrize(
    ("text", "width"),
    [(ENGLISH, 40), (ENGLISH, 72), (ENGLISH, 100), (CHINESE, 20), (CHINESE, 38)],
    ids=range(5),
)
def test_wrapped_prose_is_its_paragraphs_again(text, width):
    text = as_paragraphs(text).rstrip()
    assert unwrap(wrapped(text, width)) == text


def test_paragraphs_with_only_an_indent_between_them_stay_apart():
    text = ENGLISH.replace("\n\n", "\n").strip()
    assert unwrap(wrapped(text, 60, initial_indent="  ")) == textwrap.indent(text, "  ")


def test_verse_code_and_lists_inside_prose_keep_their_lines():
    prose, rest = as_paragraphs(ENGLISH).strip(), f"\n\n{VERSE}\n{CODE}\n\n{LIST}\n"
    assert unwrap(wrapped(prose, 72) + rest) == prose + rest


def test_a_hyphen_goes_only_if_the_line_end_made_it():
    prose = as_paragraphs(ENGLISH).strip()
    last = (
        "\n\nThe fox, who had been asleep all day under the hedge, woke in the mor-\n"
        "ning, and went down to the water to look for her old friend, the well-\nknown duck."
    )
    mended = last.replace("mor-\n", "mor").replace("well-\n", "well-")
    assert unwrap(wrapped(prose, 72) + last) == prose + mended


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        CHINESE,
        ENGLISH.replace(". ", ".\n"),
        CHINESE.replace("。", "。\n"),
        ENGLISH.lower().replace(". ", "\n").replace(".", ""),
        VERSE * 5,
        FREE_VERSE * 5,
        "春天的风吹过山坡，小河的水慢慢流过，\n孩子们在树下唱歌，老人们在门前闲坐。\n" * 9,
        "the dog that the cats chased runs to the old house by the river\n" * 20,
        "the dog, it seems, runs to the house\tthe dog, it seems, run to the house\n" * 20,
        inspect.getsource(textwrap),
    ],
    ids=range(11),
)
def test_what_is_not_wrapped_prose_is_unchanged(text):
    assert unwrap(text) == text


def test_shakespeare_is_verse():
    text = shakespeare().read_text()
    for piece in text, text[:100_000], text[-111_540:]:
        assert unwrap(piece) == piece


@pytest.mark.parametrize("cut", ["stream", "documents", "lines"])
def test_training_reads_paragraphs_unless_it_is_told_to_read_lines(tmp_path, cut):
    text = as_paragraphs(ENGLISH).strip()
    (tmp_path / "a.txt").write_text(lines := wrapped(text, 72))
    wanted = {
        "stream": [text],
        "documents": text.split("\n\n"),
        "lines": [*filter(None, lines.split("\n"))],
    }
    for source in Source(path=str(tmp_path / "a.txt")), Source(text=lines):
        assert mixing.read_source(source, cut, None)[0] == wanted[cut]
