"""Which pages there are, with their titles and keys."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from textual.binding import Binding

from lmcore.language import _, later
from lmplay.drawing.canvas import key
from lmplay.pages.page import Page
lazy from lmplay.lessons.figure_page import FigurePage
lazy from lmplay.lessons.page import Lessons
lazy from lmplay.lessons.question_page import QuestionPage
lazy from lmplay.pages.chat.page import ChatPage
lazy from lmplay.pages.compare.page import Compare
lazy from lmplay.pages.inspect.page import Inspect
lazy from lmplay.pages.read.page import Read
lazy from lmplay.pages.train.page import Train
lazy from lmplay.pages.write.page import Write


class Tab(NamedTuple):
    title: str
    page_class: Callable[[], type[Page[Any]]]  # a page is imported when it is first opened


TABS = {
    "compare": Tab(later("Compare"), lambda: Compare),
    "inspect": Tab(later("Inspect"), lambda: Inspect),
    "read": Tab(later("Read"), lambda: Read),
    "write": Tab(later("Write"), lambda: Write),
    "train": Tab(later("Train"), lambda: Train),
    "lessons": Tab(later("Lessons"), lambda: Lessons),
    "figure": Tab(later("Lessons"), lambda: FigurePage),
    "question": Tab(later("Lessons"), lambda: QuestionPage),
    "chat": Tab(later("Write"), lambda: ChatPage),
}
# These have no digit of their own.
STANDS_FOR = {"figure": "lessons", "question": "lessons", "chat": "write"}


def titles_of(tabs: Mapping[str, Tab]) -> dict[str, str]:
    """By page, in the order of their digits."""
    return {name: _(tab.title) for name, tab in tabs.items() if name not in STANDS_FOR}


def page_keys(tabs: Mapping[str, Tab]) -> list[Binding]:
    digits = enumerate(titles_of(tabs), start=1)
    return [key(f"{digit},f{digit + 1}", f"app.page('{name}')", "", "") for digit, name in digits]
