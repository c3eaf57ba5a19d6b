"""The page that asks for a prediction, before a step shows the answer."""

from textual import events

from lmcore.language import _, later
from lmplay.dialogs.basic import Hints
from lmplay.drawing.lines import Line, centred, wrap
from lmplay.lessons.answering import Answering
from lmplay.lessons.guide import LessonHost
from lmplay.pages.page import Page


class QuestionPage(Page[LessonHost]):
    about = later("Guess before you look. A wrong guess costs nothing, and helps you remember.")
    answering: Answering | None = None

    def follow(self) -> None:
        ask = self.host.guide.step and self.host.guide.step.ask
        if not (ask and self.answering and self.answering.question is ask.question):
            self.answering = Answering(ask.question) if ask else None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.answering:
            return wrap(_("This figure's lesson is not here."), width, "dim")
        return centred([[], *self.answering.draw(min(width, 100))], width, height)

    def keys_now(self) -> Hints:
        return self.answering.hints() if self.answering else []

    async def take(self, event: events.Key | events.Paste) -> bool:
        pressed = getattr(event, "key", "")
        if pressed == "escape":
            await self.host.open_page("lessons")
        elif not self.answering or pressed == "less_than_sign":
            return False
        elif pressed == "enter" or (pressed == "space" and not self.answering.draft.text):
            with self.host.reporting():
                answer, self.answering = self.answering.answer(), None
                await self.host.guide.reveal(answer)
        elif self.answering.take(event):
            self.redraw()
        else:
            return isinstance(event, events.Paste)
        return True
