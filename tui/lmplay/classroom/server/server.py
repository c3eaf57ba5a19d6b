"""Opening a class's folder and port, and closing them again."""

import asyncio
import os
import resource
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import asyncssh
import filelock

from lmcore import errors
from lmcore.errors import LmError, explain
from lmcore.files import write_atomically
from lmplay.classroom import limits, processes
from lmplay.classroom.server import terminal
from lmplay.classroom.server.auth import Auth, Locks
from lmplay.classroom.server.room import Room

HOST_KEY = "host_key"


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """The folder has the passwords, so it is private; and one server uses it at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        held = filelock.FileLock(folder / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise LmError(
            "another server is using {folder}; give this one a --folder", folder=folder
        ) from None
    with held:
        yield


def host_key(folder: Path) -> asyncssh.SSHKey:
    file = folder / HOST_KEY
    if not file.exists():
        write_atomically(file, asyncssh.generate_private_key("ssh-ed25519").export_private_key())
        file.chmod(0o600)
    try:
        return asyncssh.read_private_key(file)
    except asyncssh.KeyImportError:
        raise LmError("{file} is damaged; delete it to get a new host key", file=file) from None


@asynccontextmanager
async def listening(room: Room, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port, which the system chooses if asked for 0."""
    locks = Locks()
    # asyncssh must find a home, though it reads nothing there, and a service's user may have none.
    os.environ.setdefault("HOME", str(room.roster.folder))
    try:
        server = await asyncssh.listen(
            host,
            port,
            server_factory=lambda: Auth(room, locks),
            server_host_keys=[host_key(room.roster.folder)],
            config=None,
            encoding=None,
            line_editor=False,
            agent_forwarding=False,
            gss_host=None,
            kbdint_auth=False,
            accept_env=terminal.ACCEPTED,
            backlog=limits.MAX_WAITING,
            max_startups=limits.MAX_WAITING,
            max_auth_tries=limits.WRONG_PASSWORDS,
            max_sessions=1,
            login_timeout=limits.LOGIN_SECONDS,
            keepalive_interval=20,
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else explain(error)
        raise LmError(
            "cannot listen on {host} port {port}: {reason}", host=host, port=port, reason=reason
        ) from None
    try:
        processes.prepare()  # whoever connects meanwhile waits
        room.workers.open()
        yield server.get_port()
    finally:
        server.close()
        await room.close()


async def serve(room: Room, host: str, port: int, on_open: Callable[[int], None]) -> None:
    """Until Ctrl+C, or the system, says to stop."""
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # Each person holds several files open, and a Mac allows 256 unless asked for more.
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, 1000 + 8 * room.capacity), most))
    async with listening(room, host, port) as bound:
        errors.discreet = True  # from here on, errors are read by students
        on_open(bound)
        await stop.wait()
    await asyncio.sleep(0.1)  # for the farewells to be sent
