"""`lmplay serve`: a classroom that people join with `ssh`."""

import os
import socket
from pathlib import Path
lazy import asyncio

import click
lazy import ifaddr

from lmcore import language
from lmcore.errors import LmError
from lmcore.language import _
from lmplay.classroom import limits
lazy from lmcore.files import write_atomically
lazy from lmcore.guests import PREFIX, hub, is_guest, refusing
lazy from lmcore.guests.checking import check_config, check_memory
lazy from lmcore.paths import home, user_path
lazy from lmplay.classroom.people import TEACHER, Provided
lazy from lmplay.classroom.server import export, roster, server
lazy from lmplay.classroom.server.room import Room
lazy from lmplay.classroom.server.texts import offered
lazy from lmplay.lessons import catalogue

LOOPBACK = ("127.0.0.1", "::1", "localhost")
SHORTEST_PASSCODE = 4


@click.command()
@click.option("--host", default=LOOPBACK[0], help="The address to listen on; 0.0.0.0 for the room.")
@click.option("--port", default=2222, type=click.IntRange(0, 65535), show_default=True)
@click.option("--passcode", envvar="LMPLAY_PASSCODE", metavar="CODE", help="Else one is made.")
@click.option(
    "--texts",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file, or a folder with its subfolders, for the class to read and train on.",
)
@click.option(
    "--model", "guests", multiple=True, metavar="hf:NAME", help="A guest to offer the class."
)
@click.option("--folder", type=click.Path(path_type=Path), help="Where the class is kept.")
@click.option(
    "--seats",
    default=limits.MAX_PRESENT,
    type=click.IntRange(1, 1000),
    show_default=True,
    help="Students at once.",
)
@click.option("--jobs", type=click.IntRange(1, 256), help="Runs at once; else half the cores.")
@click.option(
    "--export",
    "exported",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Only write the class's findings and results to this new zip file.",
)
def serve(
    host: str,
    port: int,
    passcode: str | None,
    texts: tuple[Path, ...],
    guests: tuple[str, ...],
    folder: Path | None,
    seats: int,
    jobs: int | None,
    exported: Path | None,
) -> None:
    """Open a classroom. Students join with ssh, and install nothing."""
    if not hasattr(os, "fork"):
        raise LmError("serve needs Linux or macOS; on Windows, use WSL")
    folder = (folder or home() / "class").absolute()
    if exported:
        if not (folder / roster.FILE).exists():
            raise LmError("no class is kept in {folder}", folder=folder)
        if exported.exists():
            raise LmError("{exported} exists already", exported=exported)
        write_atomically(exported, export.archive(roster.Roster(folder)))
        return
    if passcode is not None and len(roster.plain_code(passcode)) < SHORTEST_PASSCODE:
        raise LmError(
            "a passcode needs at least {limit} letters or digits", limit=SHORTEST_PASSCODE
        )
    with server.holding(folder):
        kept = roster.Roster(folder)
        if passcode and kept.with_code(passcode):
            raise LmError("that passcode is already someone's own password")
        kept.save()
        fingerprint = server.host_key(folder).get_fingerprint()
        in_force = kept.in_force(passcode) if passcode else roster.new_code(2)
        provided = Provided(offered(texts), catalogue.own_folder().absolute(), _fetched(guests))
        room = Room(kept, in_force, provided, seats, jobs or max(1, (os.cpu_count() or 2) // 2))

        def announce(bound: int) -> None:
            secret = kept.people[TEACHER].code
            if passcode and passcode != room.passcode:
                click.echo(
                    _("The passcode given was withdrawn with P, so its successor stays.") + "\n"
                )
            click.echo(welcome(host, bound, room.passcode, secret, fingerprint))
            language.current = "en"  # from here on, each message is put into its reader's language

        asyncio.run(server.serve(room, host, port, announce))


def _fetched(names: tuple[str, ...]) -> dict[str, Path]:
    """A guest in a folder goes by that folder's last name, so that no path is shown."""
    found = {}
    for name in names:
        if not is_guest(name):
            raise LmError(
                "--model takes a guest, such as hf:openai-community/gpt2, and not {name}", name=name
            )
        folder, source = hub.fetch(name).absolute(), name.removeprefix(PREFIX)
        with refusing(name):
            check_memory(check_config(folder))
        found[PREFIX + folder.resolve().name if user_path(source).is_dir() else name] = folder
    return found


def welcome(host: str, port: int, passcode: str, secret: str, fingerprint: str) -> str:
    address = own_address() if host in ("0.0.0.0", "::", "") else host
    line = click.style(f"ssh -p {port} YOUR-NAME@{address}    password: {passcode}", bold=True)
    closed = _("Only this machine can join. To open it to the room, add --host 0.0.0.0") + "\n"
    return (
        f"{_('For the board:')}\n\n    {line}\n\n"
        f"{_('For you alone:')}\n\n    ssh -p {port} teacher@{address}    password: {secret}\n\n"
        f"{_('Host key:')} {fingerprint}\n{closed * (host in LOOPBACK)}"
        + _("Ctrl+C stops the server; everyone's work is kept.")
    )


def own_address() -> str:
    """This machine's first address on a network, or else its name."""
    found = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
    usable = (ip for ip in found if isinstance(ip, str) and not ip.startswith(("127.", "169.254.")))
    return next(usable, socket.gethostname())
