"""Chat: a conversation with an instruction-tuned model, which is still next-token prediction."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.guests.catalogue import twin_of
from lmcore.guests.hub import chats
from lmcore.inference.chat import instructions
from lmcore.inference.conversation import Message, Verification, text_of
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask, Hints
from lmplay.drawing.canvas import key
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, beside, pad, shortened, spread, window, wrap
from lmplay.engine.answers import Answers
from lmplay.pages.chat import picture
from lmplay.pages.chat.queries import Prompt, PromptOf, messages_of
from lmplay.pages.chat.writer import Writer, is_due
from lmplay.pages.documents import toggle_document
from lmplay.pages.host import Host
from lmplay.pages.page import Page
from lmplay.state.chat import MAX_TURNS, Answer, Chat, Speaker, Turn

TEMPERATURES = 0.0, 0.3, 0.7, 1.0, 1.5


class ChatPage(Page):
    about = later(
        "A chat model only continues a text, like the others. A template writes the conversation "
        "out as one text, and the model was tuned to continue it with an answer. A stronger shade "
        "is a likelier token, and an underlined one had under 1%. Press 4 again for plain Write."
    )
    BINDINGS = [
        key("left,h", "move(-1)", "token", "←→", "Go back to a token, and see its alternatives"),
        key("right,l", "move(1)", "", ""),
        key("pageup", "move(-20)", "", ""),
        key("pagedown", "move(20)", "", ""),
        key("up,k", "choose(-1)", "", "", "Choose an alternative, or scroll"),
        key("down,j", "choose(1)", "", ""),
        key("enter", "branch", "", "", "Take it, and let the model go on from there"),
        key("w", "why", "why?", help="Open the model at this token"),
        key("p", "show('prompt')", "prompt", help="Show what the model is really given"),
        key("v", "verify", "verify", help="Have the model check its own answer"),
        key("t", "twin", "twin", help="Set its base model beside it"),
        key("o", "document", "document", help="Attach a document, or take it off"),
        key("space", "pause", "", "", "Stop, or carry on"),
        key("m", "column(1)", "", "", "The next column"),
        key("M", "column(-1)", "", ""),
        key("s", "system", "", "", "Set the system prompt"),
        key("r", "again", "", "", "Answer again, with the next seed"),
        key("minus", "heat(-1)", "", "", "Lower the temperature (+: raise it)"),
        key("plus,equals_sign", "heat(1)", "", ""),
        key("x", "take_back", "", "", "Take the last message back into the text"),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.writer, self.answers = Writer(host), Answers(host.engine, self.redraw)
        self.lent: tuple[str, str, str] | None = (
            None  # what Why was given, and the text before that
        )

    @property
    def chat(self) -> Chat:
        return self.session.chat

    def change(self, **changes: Any) -> None:
        self.host.change(chat=replace(self.chat, **changes), row=0)

    def speakers(self) -> list[Speaker]:
        """The guests on show; or with a document, the chosen one without and with it."""
        guests = list(filter(is_guest, self.session.models)) or [self.session.model]
        model = self.speaker.model
        if any(turn.passages for turn in self.chat.turns):
            return [Speaker(model), Speaker(model, reads=True)]
        shown = window(len(guests), guests.index(model), self.screen.size.width // 39)
        return [Speaker(guests[index]) for index in shown]

    @property
    def speaker(self) -> Speaker:
        models = self.session.model, *self.session.models
        usable = [*filter(is_guest, models[:1]), *filter(chats, models), *filter(is_guest, models)]
        reads = self.chat.reads and any(turn.passages for turn in self.chat.turns)
        return Speaker(next(iter(usable), models[0]), reads)

    def focus_of(self) -> tuple[int, int | None, Answer]:
        """The turn, the chosen token's place, and the answer that they are in."""
        number, at = self.chat.chosen(self.speaker)
        turn = self.chat.turns[number] if self.chat.turns else Turn("")
        return number, at, turn.answer_of(self.speaker)

    def follow(self) -> None:
        if lent := self.lent:
            self.lent = None
            if self.session.text == lent[0]:
                self.host.write(*lent[1:])
        self.writer.follow([] if self.mirrored else self.speakers())
        self.redraw()

    def share(self) -> bool:
        """The session holds it all; a follower only needs to know not to ask the models."""
        return True

    def models_changed(self) -> None:
        self.answers.forget()

    def prompt(self, speaker: Speaker, number: int) -> Prompt | None:
        messages = messages_of(self.chat, speaker, number) if self.chat.turns else ()
        example = (*instructions(self.chat.system), Message("user", _("Hello")))
        return self.answers.get(speaker.model, (), speaker, PromptOf(messages or example))

    def draw(self, width: int, height: int) -> list[Line]:
        chat, speakers, row = self.chat, self.speakers(), self.session.row
        (number, at, answer), problem = self.focus_of(), list[Line]()
        try:
            prompt = self.prompt(self.speaker, number)  # which loads the model ahead of a message
        except LmError as error:  # what was saved is still shown
            prompt, problem = None, wrap(str(error), width, "bad")
        if chat.shows == "prompt" and prompt:
            return picture.draw_prompt(prompt, width, height, row)
        if chat.shows == "verification" and answer.verification:
            return picture.draw_verification(answer.verification, width, height, row)
        below = problem
        if at is not None:
            chosen = min(row, len(answer.tokens[at].likeliest) - 1) if self.in_focus else None
            below = picture.draw_alternatives(answer.tokens[at], chosen, "rose", width)
        wide, rows, blocks = (width + 2) // len(speakers) - 2, height - len(below) - 1, []
        for speaker in speakers:
            body = picture.draw_column(
                chat, speaker, "rose", speaker == self.speaker, wide, rows - 1
            )
            blocks.append(([self.title_of(speaker, speakers, wide), *body], wide))
        told = _("Each answer is drawn a token at a time. A stronger shade is a likelier token.")
        if not chat.turns:
            told = _("Type a message, and press ⏎.") if prompt or problem else _("loading…")
        heat = " " + _("temperature {value:g}", value=chat.temperature) if chat.temperature else ""
        caption = spread([(told, "bold")], [(heat, "accent")], width)
        return [caption, *pad(beside(blocks), rows), *below]

    def title_of(self, speaker: Speaker, speakers: list[Speaker], width: int) -> Line:
        note = _("tuned to chat") if chats(speaker.model) else _("base model")
        if speakers[-1].reads:
            note = _("with the document") if speaker.reads else _("without it")
        title = shortened(heading_of(speaker.model).title, width - 18)
        style = "bold rose" + " underline" * (speaker == self.speaker)
        return [(title, style), ("  " + note, "dim")]

    def prompt_hints(self) -> Hints:
        return [("⏎", _("send"))]

    def keys_now(self) -> Hints | None:
        if self.chat.shows:
            return [("↑↓", _("scroll")), (self.chat.shows[0], _("go back"))]
        if self.focus_of()[1] is not None:
            return [("←→", _("token")), ("↑↓", _("choose")), ("⏎", _("take")), ("w", _("why?"))]
        return None

    def hints(self, usual: Hints) -> Hints:
        return [("Space", _("stop"))] * bool(self.writer.jobs) + usual

    # Keys

    async def confirm(self) -> None:
        session, document = self.session, self.host.document
        if not (question := (session.text + session.after).strip()):
            self.host.focus_page()
        elif len(self.chat.turns) >= MAX_TURNS:
            self.host.say(_("A conversation has at most {most} turns", most=MAX_TURNS), "bad")
        else:
            passages = document.for_a_question(question) if document else ()
            self.host.write("", "")
            self.change(turns=(*self.chat.turns, Turn(question, passages)), token=None, shows="")

    def action_take_back(self) -> None:
        if turns := self.chat.turns:
            self.change(turns=turns[:-1], token=None, shows="")
            self.host.write(turns[-1].question, "")

    def action_move(self, by: int) -> None:
        tokens = sum(len(turn.answer_of(self.speaker).tokens) for turn in self.chat.turns)
        at = max(0, min(tokens if self.chat.token is None else self.chat.token, tokens) + by)
        self.change(token=at if at < tokens else None, shows="")

    def action_choose(self, by: int) -> None:
        _number, at, answer = self.focus_of()
        if self.chat.shows:
            self.host.change(row=max(0, min(self.session.row - by, 500)))
        elif at is not None:
            last = len(answer.tokens[at].likeliest) - 1
            self.host.change(row=max(0, min(self.session.row + by, last)))
        elif by < 0:
            self.host.focus_prompt()

    def rewrite(self, number: int, answer: Answer, then: tuple[int, ...] = ()) -> None:
        self.writer.restart()
        self.writer.chosen = {answer.speaker: then}
        chat = self.chat.answered(number, answer, forget_later=True)
        self.host.change(chat=replace(chat, token=None, shows=""), row=0)

    def action_branch(self) -> None:
        number, at, answer = self.focus_of()
        if at is not None and (options := answer.tokens[at].likeliest):
            token = options[min(self.session.row, len(options) - 1)][0]
            self.rewrite(number, Answer(answer.speaker, answer.tokens[:at]), (token,))

    def action_again(self) -> None:
        if self.chat.turns:
            number, _at, answer = self.focus_of()
            seeded = replace(self.session.sampling, seed=(self.session.sampling.seed + 1) % 1000)
            self.host.change(sampling=seeded)
            self.rewrite(number, Answer(answer.speaker))
            if not self.chat.temperature:
                self.host.say(_("At temperature 0 the answer is always the same; + raises it"))

    def action_pause(self) -> None:
        number, _at, answer = self.focus_of()
        if self.writer.jobs:
            chat = self.chat
            for number, turn in enumerate(chat.turns):
                for due in filter(is_due, map(turn.answer_of, self.speakers())):
                    chat = chat.answered(number, replace(due, done=True, verification=None))
            self.host.change(chat=chat)
        elif self.chat.turns and not any(said.is_end for said in answer.tokens):
            self.rewrite(number, Answer(answer.speaker, answer.tokens))

    def action_column(self, by: int) -> None:
        guests = list(filter(is_guest, self.session.models))
        if self.speakers()[-1].reads:
            self.change(reads=not self.chat.reads, token=None)
        elif guests:
            following = guests[(guests.index(self.speaker.model) + by) % len(guests)]
            self.host.change(column=self.session.models.index(following))
            self.change(token=None)

    def action_heat(self, by: int) -> None:
        at = min(
            range(len(TEMPERATURES)), key=lambda n: abs(TEMPERATURES[n] - self.chat.temperature)
        )
        self.change(temperature=TEMPERATURES[max(0, min(at + by, len(TEMPERATURES) - 1))])

    def action_show(self, what: str) -> None:
        self.change(shows="" if self.chat.shows == what else what)

    def action_verify(self) -> None:
        number, _at, answer = self.focus_of()
        if not (answer.done and (draft := text_of(answer.tokens).strip())):
            self.host.say(_("There is no finished answer to verify yet"))
            return
        if not answer.verification:
            begun = replace(answer, verification=Verification(draft))
            self.host.change(chat=self.chat.answered(number, begun))
        self.action_show("verification")

    async def action_twin(self) -> None:
        if twin := next(filter(None, map(twin_of, self.session.models)), ""):
            await self.host.add_guest(twin)
        else:
            self.host.say(_("Its base model is not known by name; a in Compare adds any model"))

    async def action_document(self) -> None:
        await toggle_document(self.host, _("Passages from it will go into your next messages"))

    async def action_system(self) -> None:
        def use(text: str) -> None:
            asked = tuple(replace(turn, answers=()) for turn in self.chat.turns)
            if (system := text.strip()[:10_000] or None) != self.chat.system:
                self.change(system=system, turns=asked, token=None)

        question = _("A system prompt (empty for the template's own). All is answered again.")
        await self.app.push_screen(Ask(question, use, self.chat.system or "", rows=3))

    async def action_why(self) -> None:
        """Inspect is given the very text that the model had, up to the chosen token."""
        (number, at, answer), speaker, prompt = self.focus_of(), self.speaker, None
        with suppress(LmError):
            self.prompt(speaker, number)
            await self.answers.settled(patience=10.0)
            prompt = self.prompt(speaker, number)
        if not (prompt and answer.tokens):
            return
        at, before = at or 0, (self.session.text, self.session.after)
        text = prompt.text + text_of(answer.tokens[:at])
        guess = "" if answer.tokens[at].is_end else answer.tokens[at].adds or None
        self.host.write(text, "")
        self.host.change(
            place=self.session.asking_why(guess), column=self.session.models.index(speaker.model)
        )
        await self.host.open_page("inspect")
        self.lent = (self.session.text, *before)
        if len(prompt.pieces) + at > prompt.seen:
            self.host.say(
                _(
                    "Inspect reads only the last {most} tokens, so its figures differ",
                    most=prompt.seen,
                )
            )
