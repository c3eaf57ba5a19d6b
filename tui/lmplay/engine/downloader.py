"""A download, in a process of its own so that it can be stopped at any moment."""

from typing import Any

from msgspec import Struct
lazy from huggingface_hub.utils.tqdm import tqdm

from lmcore import language
from lmcore.errors import LmError
from lmcore.guests import hub
from lmplay.engine.channel import Channel

PROGRAM = f"{__name__}:main"


class Offered(Struct, frozen=True, tag=True):
    size: int  # bytes
    licence: str


class Agreed(Struct, frozen=True):
    pass


class Received(Struct, frozen=True, tag=True):
    size: int


class Ended(Struct, frozen=True, tag=True):
    problem: str = ""


type News = Offered | Received | Ended


def main(app: Channel, name: str, spoken: str) -> None:
    class Progress(tqdm):
        def update(self, n: Any = 1) -> None:
            self.received = getattr(self, "received", 0) + int(n or 0)
            app.send(Received(self.received))

    language.current = spoken
    try:
        app.send(Offered(*hub.look_up(name)))
        if next(app.receive(Agreed), None):
            hub.download_files(name, Progress)
            app.send(Ended())
    except LmError as error:
        app.send(Ended(str(error)))
