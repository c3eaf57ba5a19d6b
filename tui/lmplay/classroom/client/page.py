"""The Class page: who is here, the training queue, questions, challenges and the guessing game."""

from functools import partial
from operator import call

from textual import events

from lmcore import store
from lmcore.inference.words import is_one_word
from lmcore.language import _, later
from lmplay.classroom import messages
from lmplay.classroom.client import pictures, polling, results
from lmplay.classroom.client.host import ClassHost
from lmplay.classroom.client.quiz import Quiz
from lmplay.classroom.messages import Asking, Listed
from lmplay.classroom.people import finding_file
from lmplay.dialogs.basic import Ask, Choice, Hints, Pick, Sheet, confirm
from lmplay.drawing.canvas import key
from lmplay.drawing.editing import Draft, edit
from lmplay.drawing.lines import Line, beside, wrap
from lmplay.lessons.answering import Answering
from lmplay.pages.page import Page
from lmplay.state import findings


class ClassPage(Page[ClassHost]):
    about = later(
        "The class, and its queue for training. In the guessing game everyone guesses the word "
        "after the teacher's text, and the guesses become one more column beside the models."
    )
    BINDINGS = [
        key("up,k", "move(-1)", "choose", "↑↓", "Choose a student"),
        key("down,j", "move(1)", "", ""),
        key("enter", "enter", "student", "⏎", "Show their finding or password, or remove them"),
        key("p", "prompt", "send text", help="Send the text to everyone"),
        key("Q", "ask", "ask"),
        key("g", "round", "guess", help="Everyone guesses the word after the caret"),
        key("r", "reveal", "reveal", "", "Reveal the guesses or the answers"),
        key("n", "end_game", "end", "", "End the game, the question or the challenge"),
        key("e", "do('export')", "export", help="Export the findings and results as one file"),
        key("P", "do('change the passcode')", "passcode", "", "Change the class passcode"),
    ]

    def __init__(self, host: ClassHost) -> None:
        super().__init__(host)
        self.row, self.draft, self.quiz = 0, Draft(), Quiz(host)
        self.forms: dict[int, Answering] = {}  # by the question's number

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.host.is_teacher

    def listed(self) -> list[Listed]:
        return sorted(self.host.board.people, key=lambda p: (not p.here, p.name.casefold()))

    def form(self, asking: Asking) -> Answering:
        return self.forms.setdefault(asking.number, Answering(asking.question))

    def draw(self, width: int, height: int) -> list[Line]:
        board, me = self.host.board, self.host.me
        if (asking := board.asking) and asking.revealed:
            return results.draw_answers(asking, width, height)
        if asking:
            can_answer = not self.host.is_teacher
            return results.draw_open(asking, self.form(asking), board.students, can_answer, width)
        if board.turn and board.turn.word:
            self.draft = Draft()
            return pictures.draw_reveal(board.turn, not self.host.is_teacher, width, height)
        if board.turn:
            draft = None if self.host.is_teacher else self.draft
            return pictures.draw_round(board.turn, board.students, draft, width)
        side, above = min(30, width // 3), []
        if board.standings:
            above = results.draw_standings(board.standings, me.name, width, height * 2 // 3)
            height -= len(above)
        if self.host.is_teacher:
            chosen = min(self.row, len(board.people) - 1) if self.in_focus else None
            body = pictures.draw_roster(board, self.listed(), chosen, width - side - 3, height)
        else:
            body = pictures.draw_welcome(board, me.name, me.code, width - side - 3)
        queue = pictures.draw_queue(board.queue, me.number, side)
        return above + beside([(body, width - side - 3), (queue, side)], gap=3)

    def keys_now(self) -> Hints | None:
        turn, asking = self.host.board.turn, self.host.board.asking
        if asking and self.host.is_teacher:
            return [("⏎", _("go on"))] if asking.revealed else [("⏎", _("reveal")), ("n", _("end"))]
        if asking and not asking.revealed:
            return [*self.form(asking).hints(), ("^C", _("quit"))]
        if asking:
            return [("1", _("Compare")), ("?", _("help"))]
        if not turn:
            return None if self.host.is_teacher else []
        if not turn.word and self.host.is_teacher:
            return [("r", _("reveal")), ("n", _("end game"))]
        if not turn.word:
            return [("⏎", _("guess")), ("^C", _("quit"))]
        leading = [("g", _("next word")), ("n", _("end game"))] * self.host.is_teacher
        return [*leading, ("1", _("Compare")), ("?", _("help"))]

    # A student's keys

    async def take(self, event: events.Key | events.Paste) -> bool:
        """While the game is on show, there is no prompt to type in."""
        if self.host.is_teacher or not self.host.round_is_open:
            return isinstance(event, events.Paste)
        if asking := self.host.board.asking:
            self.answer(asking, event)
            return True
        word = self.draft.text.strip()
        if isinstance(event, events.Key) and event.key == "enter":
            if is_one_word(word):
                self.host.server.send(messages.Guess(word))
                self.draft = Draft()
            else:
                self.host.say(_("Guess one word, or one Chinese character"), "bad")
        elif (draft := edit(self.draft, event)) is not None and len(draft.text) <= 40:
            self.draft = draft
        self.redraw()
        return True

    def answer(self, asking: Asking, event: events.Key | events.Paste) -> None:
        form = self.form(asking)
        if not form.take(event) and getattr(event, "key", "") == "enter":
            with self.host.reporting():
                if said := form.answer():
                    self.host.server.send(messages.Answer(asking.number, said))
                    form.draft = Draft()
        self.redraw()

    # The teacher's keys

    def action_move(self, by: int) -> None:
        last = len(self.host.board.people) - 1
        if self.row + by < 0:
            self.host.focus_prompt()
        self.row = max(0, min(self.row + by, last))
        self.redraw()

    def action_prompt(self) -> None:
        self.host.server.send(messages.SendPrompt(self.session.text))
        self.host.say(_("Sent to everyone"), "good")

    def action_do(self, what: str) -> None:
        self.host.server.send(messages.Do(what))  # type: ignore[arg-type]

    async def action_ask(self) -> None:
        if not self.host.round_is_open:
            await polling.offer(self.host)

    def action_round(self) -> None:
        if not self.quiz.is_open and not self.host.board.asking:
            self.quiz.start()

    async def action_reveal(self) -> None:
        if (asking := self.host.board.asking) and not asking.revealed:
            await polling.reveal(self.host, asking)
        elif self.quiz.is_open and self.quiz.word:
            await self.quiz.reveal(self.quiz.word)
        elif self.quiz.is_open:
            await self.app.push_screen(Ask(_("What is the next word?"), self.quiz.reveal))

    def action_end_game(self) -> None:
        if self.host.board.asking:
            self.action_do("close the question")
        elif self.host.board.turn or self.quiz.is_open or not self.host.board.standings:
            self.quiz.end()
        else:
            self.action_do("end the challenge")

    async def action_enter(self) -> None:
        if not (asking := self.host.board.asking):
            await self.offer_student()
        elif asking.revealed:
            self.action_end_game()
        else:
            await self.action_reveal()

    async def offer_student(self) -> None:
        if self.host.board.turn or not (listed := self.listed()):
            return
        person, push = listed[min(self.row, len(listed) - 1)], self.app.push_screen
        remove = partial(self.host.server.send, messages.Remove(person.number))
        question = _("Remove {name}? Their password will stop working.", name=person.name)
        choices = [
            Choice(partial(self.show_finding, person, index), [(_("Show: "), "accent"), (note, "")])
            for index, note in enumerate(person.notes)
        ][::-1]
        password = partial(Sheet, person.name, partial(wrap, person.code))
        choices += [
            Choice(lambda: push(password()), [(_("Their password"), "")]),
            Choice(lambda: push(confirm(question, _("Remove"), remove)), [(_("Remove"), "")]),
        ]
        await push(Pick(person.name, choices, call))

    async def show_finding(self, person: Listed, index: int) -> None:
        assert store.neighbours
        with self.host.reporting():
            found = findings.read(finding_file(store.neighbours / str(person.number), index))
            await self.host.present(found.lent_by(person.number))
            self.host.say(f"{person.name}: {person.notes[index]}")
