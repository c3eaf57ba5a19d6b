"""Attaching a document to retrieve from."""

import asyncio
from pathlib import Path

from lmplay.pages.host import Host
lazy from lmcore.inference.retrieval import Document
lazy from lmcore.text.reading import read_file


async def toggle_document(host: Host, when_attached: str = "") -> None:
    async def attach(path: str) -> None:
        with host.reporting():
            document = await asyncio.to_thread(lambda: Document(read_file(Path(path)).content))
            host.document, passages = document, document.search(host.session.text)
            host.change(document=Path(path).name, passages=passages)
            host.say(when_attached)

    if host.session.document:
        host.document = None
        host.change(document="", passages=())
    else:
        await host.pick_file(attach)
