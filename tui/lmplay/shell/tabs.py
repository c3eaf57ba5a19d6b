"""Which pages there are, with their titles and keys."""

from collections.abc import Iterable

from textual.binding import Binding

from lmcore.language import later
from lmplay.drawing.canvas import key

# Each page is imported when it is first opened, to keep start-up short.
PAGES = {
    "compare": "lmplay.pages.compare.page:Compare",
    "inspect": "lmplay.pages.inspect.page:Inspect",
    "read": "lmplay.pages.read.page:Read",
    "write": "lmplay.pages.write.page:Write",
    "train": "lmplay.pages.train.page:Train",
    "lessons": "lmplay.lessons.page:Lessons",
    "figure": "lmplay.lessons.figure_page:FigurePage",  # it has no tab: only a lesson opens it
}
TITLES = {
    "compare": later("Compare"),
    "inspect": later("Inspect"),
    "read": later("Read"),
    "write": later("Write"),
    "train": later("Train"),
    "lessons": later("Lessons"),
    "figure": later("Lessons"),
    "class": later("Class"),
}


def digits_of(pages: Iterable[str]) -> dict[str, str]:
    return {str(n): name for n, name in enumerate((p for p in pages if p != "figure"), start=1)}


def page_keys(pages: Iterable[str]) -> list[Binding]:
    return [key(f"{d},f{int(d) + 1}", f"page('{n}')", "", "") for d, n in digits_of(pages).items()]
