"""Typing and pasting, from the characters that a terminal sends."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual import events

from lmplay.dialogs.basic import Ask, Pick
from lmplay.drawing.editing import Draft, draw_draft, edit
from lmplay.drawing.lines import as_text, ending, fit, shortened, wrap
from lmplay.drawing.plain import visible
from lmplay.shell.pasting import PasteParser
from tests.lmplay.driving import playing

SAM = {"models": ("demo/sam",), "follow_language": False}
ESC, DOWN, LEFT, CLEAR = "\x1b", "\x1b[B", "\x1b[D", "\x15"
CLUSTERS = [
    "a",
    "好",
    "👩\u200d👩\u200d👧",
    "🇨🇳",
    "🇬🇧",
    "👍🏽",
    "1\ufe0f\u20e3",
    "q\u0323\u0307",
    "ی\u200c",
    "कि",
    "\u1112\u1161\u11ab",
    "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
]
texts = st.lists(st.sampled_from(CLUSTERS), min_size=1, max_size=30)
# What `ls`, `grep`, `tput` and a progress line write.
COLOURED = (
    "\x1b[01;34mOnce\x1b[0m \x1b[38;2;1;2;3m\x1b[Kupon\x1b(B\x1b[m\r"
    "\x1b[2K\x1b]8;;file:///a\x1b\\a\x1b]8;;\x07 time, and a good long time ago"
)
UNCOLOURED = "Once upon\na time, and a good long time ago"


def bracketed(text):
    return f"\x1b[200~{text}\x1b[201~"


def parsed(*reads):
    """As the driver does it: a tick after each read, and one after a wait."""
    parser, found = PasteParser(), []
    for read in reads:
        found += [*parser.feed(read), *parser.tick()]
    return [*found, *parser.tick()]


async def receive(app, *reads):
    for event in parsed(*reads):
        app.app.post_message(event)
    await app.settle()


@given(st.sets(st.integers(1, len(bracketed(COLOURED)) - 1), max_size=5))
def test_a_bracketed_paste_loses_only_its_codes_however_it_is_cut_into_reads(cuts):
    sent, cuts = bracketed(COLOURED), sorted(cuts)
    (paste,) = parsed(*(sent[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)))
    assert edit(Draft(), paste) == Draft(UNCOLOURED)


async def test_a_paste_without_brackets_is_text():
    line = "I do not like green eggs and ham.\r"
    async with playing(**SAM) as app:
        for reads, text in [
            (["I\ram"], "I\nam"),
            (["I\r\nam\r\n"], "I\nam\n"),
            (["I\tqx"], "I\tqx"),
            (["I\r", "a", "m\r"], "I\nam\n"),
            ([line], line.replace("\r", "\n")),
            ([COLOURED], UNCOLOURED),
            ([line * 120, ".\r"], (line * 120 + ".\r").replace("\r", "\n")),
        ]:
            await receive(app, CLEAR)
            await receive(app, *reads)
            assert app.session.text == text
        await receive(app, CLEAR + ESC)
        await receive(app, line)
        assert (app.session.text, app.session.page) == (line.replace("\r", "\n"), "compare")


async def test_quick_keys_in_one_read_act_as_they_do_one_by_one():
    bursts = [
        ["I", " ", "\r"],
        ["\r", "\r"],
        ["\x7f", " ", DOWN, DOWN, "\r", "a"],
        [" ", "\t"],
        ["j", "\r", "b"],
        [ESC, "p", "S", "a", "m"],
        ["s", "\r"],
        [*"l" * 25, "t"],
    ]
    sessions = []
    for at_once in True, False:
        async with playing(**SAM) as app:
            for keys in bursts:
                for read in ["".join(keys)] if at_once else keys:
                    await receive(app, read)
            sessions.append(app.session)
    assert sessions[0] == sessions[1]
    assert sessions[0].text.startswith("I ") and not {*"\n\t"} & {*sessions[0].text}
    assert (sessions[0].pins, sessions[0].raw) == (("Sams",), True)


async def test_a_dialog_takes_a_paste_as_text_and_a_name_with_enter_as_done():
    async with playing(**SAM) as app:
        given = []
        await app.app.push_screen(Ask("?", given.append))
        await receive(app, "one\rqx\r")
        await receive(app, bracketed("\x1b[31mred\x1b[0m🇨🇳") + "\x7f")
        await receive(app, "/a/path/that/is/longer/than/a/burst\r")
        assert given == ["one\nqx\nred/a/path/that/is/longer/than/a/burst"]


async def test_an_accent_typed_apart_from_its_letter_is_the_same_text():
    async with playing(**SAM) as app:
        await receive(app, "cafe\u0301")
        assert app.session.text == "caf\u00e9"


@given(texts)
def test_the_caret_and_deleting_go_by_whole_clusters(clusters):
    text = "".join(clusters)
    assert regex.findall(r"\X", text) == clusters
    for at in range(len(clusters)):
        before, one, after = "".join(clusters[:at]), clusters[at], "".join(clusters[at + 1 :])
        ahead, behind = Draft(before, one + after), Draft(before + one, after)
        for draft, key, then in [
            (ahead, "right", behind),
            (behind, "left", ahead),
            (ahead, "delete", Draft(before, after)),
            (behind, "backspace", Draft(before, after)),
        ]:
            assert edit(draft, events.Key(key, None)) == then


@given(texts, st.integers(8, 30))
def test_no_row_is_cut_inside_a_cluster(clusters, width):
    text = "".join(clusters)
    whole = regex.compile("(?:" + "|".join(map(regex.escape, map(visible, CLUSTERS))) + "|[ …\n])*")
    for lines in [
        wrap(text, width),
        [fit([(text, "")], width)],
        [[(ending(text, width), "")]],
        [[(shortened(text, width), "")]],
        draw_draft(Draft(text, text), width, 1, caret=True),
        draw_draft(Draft(text, text), width, 3, caret=True),
    ]:
        rows = as_text(lines, width)
        assert whole.fullmatch(rows) and max(map(cell_len, rows.splitlines())) <= width
    assert as_text(wrap(text, width), width).replace("\n", "") == visible(text)


async def test_the_terminals_cursor_is_at_the_caret():
    def after(text):
        line = app.line_with(text)
        return cell_len(line[: line.index(text) + len(text)]), app.lines().index(line)

    async with playing(**SAM) as app:
        await receive(app, "ab今天c" + LEFT)
        assert app.app.cursor_position == after("ab今天") == (8, 2)
        await receive(app, ESC + "p")
        await receive(app, "天气x")
        assert app.app.cursor_position == after("天气x")
        await receive(app, ESC)
        await receive(app, ":")
        x, y = after("Commands")
        assert app.app.cursor_position == (x - len("Commands"), y + 1)
        await receive(app, ESC)
        await receive(app, "i\x10")
        await receive(app, ESC)
        assert app.app.cursor_position == (8, 2)


@pytest.mark.parametrize("keys", ["\n\x0b\x05\x10", "\x0e\x18\x1b[F\x1b:"], ids=["usual", "second"])
async def test_the_keys_that_vs_code_keeps_have_a_second_way(keys):
    async with playing("I", after=" am", **SAM) as app:
        await receive(app, keys)
        assert (app.session.text, app.session.after) == ("I\n", "")
        assert isinstance(app.app.screen, Pick)
        await receive(app, "help\r")
        await app.press(*["pagedown"] * 5)
        assert all(key in app.screen() for key in ("Ctrl+N", "Ctrl+X", "End", "Find a command"))
