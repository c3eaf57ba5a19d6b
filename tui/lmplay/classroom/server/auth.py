"""Password authentication. asyncssh refuses all else: keys, forwarding and the rest."""

import asyncio
from weakref import WeakValueDictionary

import asyncssh

from lmplay.classroom import limits
from lmplay.classroom.server.room import Room
from lmplay.classroom.server.roster import same_code
from lmplay.classroom.server.terminal import Terminal

Locks = WeakValueDictionary[str, asyncio.Lock]  # by address


class Auth(asyncssh.SSHServer):
    """The authentication of one connection."""

    def __init__(self, room: Room, locks: Locks) -> None:
        self.room, self.locks = room, locks
        self.password = ""

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self.connection = conn
        address = (conn.get_extra_info("peername") or [""])[0]
        self.lock = self.locks.setdefault(address, asyncio.Lock())

    def password_auth_supported(self) -> bool:
        return True

    def is_welcome(self, password: str) -> bool:
        return bool(self.room.roster.with_code(password)) or same_code(password, self.room.passcode)

    async def validate_password(self, username: str, password: str) -> bool:
        """An address's tries pass one by one, and a wrong one holds its lock for a moment.

        So guessing is slow however many connections it uses, and a class behind one address is
        delayed but never locked out.
        """
        await self.lock.acquire()
        if self.is_welcome(password):
            self.lock.release()
            self.password = password
            # A connection that never asks for the playground is not kept.
            self.unused = asyncio.get_running_loop().call_later(
                limits.LOGIN_SECONDS, self.connection.abort
            )
            return True
        # On a timer, since hanging up cancels this coroutine, and must not free the lock early.
        asyncio.get_running_loop().call_later(limits.WRONG_GAP, self.lock.release)
        await asyncio.sleep(limits.WRONG_GAP)
        return False

    def session_requested(self) -> Terminal:
        return Terminal(self.enter)

    def enter(self, terminal: Terminal) -> None:
        self.unused.cancel()
        # Asked again, as a code may have been withdrawn; and a password opens one session only.
        password, self.password = self.password, ""
        if not password or not self.is_welcome(password):
            terminal.close("", 1)
            return
        person = self.room.roster.with_code(password)
        self.room.enter(terminal, person, self.connection.get_extra_info("username"))
