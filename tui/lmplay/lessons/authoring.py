"""Adding the screen on show to a lesson of one's own."""

from functools import partial

from lmcore.errors import LmError, explain
from lmcore.language import _
from lmplay.dialogs.basic import Ask
from lmplay.lessons import catalogue
from lmplay.lessons.guide import LessonHost


async def offer_to_add(host: LessonHost) -> None:
    session, guide, push = host.session, host.guide, host.page.app.push_screen
    if session.page in ("lessons", "figure", "question", "class"):
        host.say(_("Press N on the screen that the step should show"))
        return

    async def add(name: str, saying: str) -> None:
        try:
            number = catalogue.add_step(guide.own, name, saying, session)
        except (LmError, OSError) as error:  # what was written is offered again
            await push(Ask(explain(error), partial(add, name), saying, rows=4))
            return
        guide.last_saved = name
        host.say(_("Saved as step {number} of {name}", number=number, name=name), "good")

    async def named(name: str) -> None:
        with host.reporting():
            catalogue.check_name(name.strip())
            await push(Ask(_("What does the step say?"), partial(add, name.strip()), rows=4))

    await push(Ask(_("Add this screen to which lesson of yours?"), named, guide.last_saved))
