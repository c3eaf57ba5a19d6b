"""How the Class page looks: the roster, the queue, and a round before and after its reveal."""

from lmcore.language import _
from lmcore.text.percent import fine_percent, percent
from lmplay.classroom.game import CLASS
from lmplay.classroom.messages import Board, Entry, Listed, Queued, Turn
from lmplay.drawing import lines as layout
from lmplay.drawing.editing import Draft, draw_draft
from lmplay.drawing.lines import Line, bar, beside, left, right, rule, spread, wrap
from lmplay.lessons.questions import same_word


def draw_welcome(board: Board, name: str, code: str, width: int) -> list[Line]:
    teacher = _("The teacher is here.") if board.teacher_here else _("The teacher is not here yet.")
    return [
        rule(name, width),
        [(_("Your password from now on: "), ""), (code, "bold accent")],
        *wrap(_("It brings back your text, your models and your training run."), width, "dim"),
        [],
        rule(_("Students here: {count}", count=board.students), width),
        [(teacher, "")],
        [*left("F", 8, "accent"), (_("follow the teacher (Ctrl+F while typing)"), "")],
        [*left("S", 8, "accent"), (_("on any screen, hand it in as a finding"), "")],
    ]


def draw_roster(
    board: Board, people: list[Listed], chosen: int | None, width: int, height: int
) -> list[Line]:
    title = _("Students here: {count}", count=board.students)
    lines = [rule(f"{title} · {_('passcode')} {board.passcode}", width)]
    for row in layout.window(len(people), chosen or 0, height - 1):
        person = people[row]
        state = _("following") if person.following else _("here") if person.here else _("away")
        line = [
            ("● " if person.here else "○ ", "good" if person.here else "faint"),
            *left(person.name, min(26, width // 3), "bold reverse" * (row == chosen)),
            *left(" " + state, 11, "dim"),
        ]
        line += [(person.place + " ", "")] * bool(person.place)
        if person.notes:
            line += [(f"✎{len(person.notes)} ", "accent"), (person.notes[-1], "")]
        lines.append(line)
    return lines if people else [*lines, [(_("Nobody has joined yet."), "dim")]]


def draw_queue(queue: list[Queued], me: int, width: int) -> list[Line]:
    lines = [rule(_("Training queue"), width)]
    for place, job in enumerate(queue, start=1):
        state = (" " + _("training"), "good") if job.running else (" " + _("waiting"), "dim")
        name = [(f"{place:>2} ", "dim"), (job.name, "bold" * (job.number == me))]
        lines.append(spread(name, [state], width))
    return lines if queue else [*lines, [(_("empty"), "dim")]]


def _question(turn: Turn, width: int) -> list[Line]:
    gap = (turn.word, "bold reverse good") if turn.word else (" ? ", "bold reverse accent")
    text = layout.ending(turn.text, width - 2 * len(gap[0]))
    return [rule(_("Round {number}", number=turn.number), width), [(text, "bold"), gap], []]


def draw_round(turn: Turn, students: int, draft: Draft | None, width: int) -> list[Line]:
    count = _("{guessed} of {students} have guessed", guessed=turn.guessed, students=students)
    drawn = bar(turn.guessed / max(1, students), min(20, width // 4), "accent on:panel")
    lines = [*_question(turn, width), [drawn, (" " + count, "dim")], []]
    if draft is not None:
        (typed,) = draw_draft(draft, width, 1, caret=True, hint=_("Type the next word"))
        lines += [[("> ", "accent"), *typed], []]
    if turn.mine:
        lines += wrap(_("You guessed “{word}”. You can change it.", word=turn.mine), width, "good")
    return lines


def draw_reveal(turn: Turn, is_student: bool, width: int, height: int) -> list[Line]:
    shown = max(1, min(len(turn.entries), (width + 2) // 16))
    wide, rows = min(40, (width + 2) // shown - 2), max(1, min(10, height - 11))
    longest = max((entry.guesses[0][1] for entry in turn.entries if entry.guesses), default=1.0)
    blocks = [
        (_draw_entry(entry, turn, hits, longest, wide, rows), wide)
        for entry, hits in zip(turn.entries[:shown], turn.hits, strict=False)
    ]
    note = _("A point for each round in which the first guess was right, and not tied.")
    if is_student:
        mark = "✓" if same_word(turn.mine, turn.word) else "✗"
        mine = f"“{turn.mine}” {mark}  " if turn.mine else ""
        note = mine + _("Your score: {hits} of {rounds}", hits=turn.my_hits, rounds=turn.number)
    return [*_question(turn, width), *beside(blocks), [], *wrap(note, width, "dim")]


def _draw_entry(
    entry: Entry, turn: Turn, hits: int, longest: float, width: int, rows: int
) -> list[Line]:
    title, style = entry.title, entry.family
    if entry.family == CLASS:
        title, style = _("The class ({count})", count=turn.guessed), "rose"
    lines, room = [], max(0, width - max(9, width * 2 // 5) - 5)
    for word, share in entry.guesses[:rows]:
        true = same_word(word, turn.word)
        name = "✓" * true + (_("end") if word == "</s>" else word)
        figure = [bar(share / longest, room, style), *right(percent(share), 5)]
        line = left(name, width - room - 5) + figure
        lines.append(layout.restyle(line, "bold on:panel") if true else line)
    return [
        [(title, f"bold {style}")],
        *layout.pad(lines, rows),
        [("─" * width, "faint")],
        spread([(turn.word, "good")], [(" " + fine_percent(entry.chance), "")], width),
        spread([(_("score"), "dim")], [(f"{hits}/{turn.number}", "bold")], width),
    ]
