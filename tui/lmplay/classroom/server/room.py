"""The room: who is here, and what passes between them."""

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from lmcore.errors import LmError, explain
from lmcore.files import write_atomically
from lmcore.language import later, translate
from lmplay.classroom import messages, processes
from lmplay.classroom.game import Game
from lmplay.classroom.messages import Board, Listed, Message, Notice, Queued
from lmplay.classroom.people import TEACHER, Arrival, Provided
from lmplay.classroom.server import export
from lmplay.classroom.server.jobs import Jobs
from lmplay.classroom.server.roster import Person, Roster, new_code
from lmplay.classroom.server.terminal import Terminal
from lmplay.classroom.server.visit import Visit
from lmplay.classroom.server.workers import SharedWorkers
from lmplay.engine.child import Child
from lmplay.engine.run import Steer

PLAYGROUND = "lmplay.classroom.client.playground:main"
EXPORT = "export.zip"
SAVING = 3.0  # seconds that a person's process gets to save their session
FULL = later("The room is full.")
ELSEWHERE = later("You have joined from another terminal.")
REMOVED = later("The teacher has removed you from the class.")
CRASHED = later("Sorry, lmplay has stopped with a fault.")
COME_BACK = later("To come back, use this password: {code}")
CLOSED = later("The class's server has stopped.")


class Room:
    def __init__(
        self, roster: Roster, passcode: str, provided: Provided, capacity: int, jobs: int
    ) -> None:
        self.roster, self.passcode = roster, passcode
        self.provided, self.capacity = provided, capacity
        self.jobs, self.game = Jobs(jobs, provided.texts, self.changed), Game()
        self.workers = SharedWorkers(roster.home(roster.people[TEACHER]), provided.guests)
        self.visits: dict[int, Visit] = {}  # by person
        self.tasks: set[asyncio.Task[None]] = set()
        self.showing: messages.Showing | None = None

    # Coming and going

    def enter(self, terminal: Terminal, person: Person | None, name: str) -> None:
        """Without a person, someone new has given the class passcode."""
        is_new = person is None
        try:
            has_place = person and (person.number in self.visits or person.number == TEACHER)
            if not has_place and len(self.students) >= self.capacity:
                raise LmError(FULL)
            person = person or self.roster.add(name)
        except (LmError, OSError) as error:
            terminal.close(translate(terminal.language, explain(error)), 1)
            return
        earlier, visit = self.visits.get(person.number), Visit(person, terminal)
        self.visits[person.number] = visit
        self.tasks.add(task := asyncio.create_task(self.host(visit, earlier, is_new)))
        task.add_done_callback(self.tasks.discard)

    async def host(self, visit: Visit, earlier: Visit | None, is_new: bool) -> None:
        person, terminal, status = visit.person, visit.terminal, 1
        try:
            if earlier:  # a dropped connection can look alive for a minute
                earlier.terminal.leave(ELSEWHERE)
                await earlier.over.wait()
            status = await self.attend(visit, is_new)
        finally:
            if self.visits[person.number] is visit:
                del self.visits[person.number]
            if person.number == TEACHER:  # nobody must be left waiting in a round
                self.showing = None
                with suppress(OSError):
                    self.drop_round()
            job = self.jobs.by_person.get(person.number)
            if job and job.ended and visit.log is job.log and visit.reported == len(job.log):
                del self.jobs.by_person[person.number]
            say = partial(translate, terminal.language)
            farewell = [say(why)] if (why := terminal.why or CRASHED * bool(status)) else []
            if person.code and person.number != TEACHER:
                farewell += [say(COME_BACK, code=person.code)]
            terminal.close("\r\n".join(farewell), int(bool(why)))
            visit.over.set()
            self.changed()

    async def attend(self, visit: Visit, is_new: bool) -> int:
        person, terminal = visit.person, visit.terminal
        arrival = Arrival(
            person.number,
            person.name,
            person.code,
            is_new,
            person.number in self.jobs.by_person,
            self.provided,
            self.workers.sockets(person.number),
            terminal.language,
            os.ttyname(terminal.theirs),
            terminal.environment(),
        )
        child = await processes.start(PLAYGROUND, self.roster.home(person), arrival)
        terminal.on_resize = partial(child.process.send_signal, signal.SIGWINCH)
        self.changed()
        duties = self.listen(visit, child), visit.deliver(child, self.due), terminal.until_gone()
        tasks = list(map(asyncio.create_task, duties))
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        child.close(SAVING)
        await child.ended.wait()
        return child.status or 0

    async def close(self) -> None:
        for visit in self.visits.values():
            visit.terminal.leave(CLOSED)
        await asyncio.gather(self.jobs.close(), *self.tasks, return_exceptions=True)
        await self.workers.close()

    @property
    def students(self) -> list[Visit]:
        return [visit for number, visit in self.visits.items() if number != TEACHER]

    # What people are told

    def changed(self, number: int | None = None) -> None:
        for visit in self.visits.values():
            if number in (None, visit.person.number):
                visit.news.set()

    def due(self, visit: Visit) -> Iterator[Message]:
        if (board := self.board(visit.person.number)) != visit.board:
            visit.board = board
            yield board
        if job := self.jobs.by_person.get(visit.person.number):
            first = visit.reported if visit.log is job.log else 0
            visit.log, visit.reported = job.log, len(job.log)
            yield from job.log[first:]

    def board(self, number: int) -> Board:
        people, visits = self.roster.people, self.visits
        queue = [Queued(n, people[n].name, bool(j.task)) for n, j in self.jobs.queue().items()]
        answers, names = self.roster.answers, [person.name * bool(person.code) for person in people]
        asking = answers.asking(number) if TEACHER in visits else None  # it waits for their return
        turn = self.game.turn(number) if TEACHER in visits else None
        public = len(self.students), TEACHER in visits, queue, turn, answers.votes()
        asked = asking, answers.standings(number, names)
        if number != TEACHER:
            return Board(*public, *asked)
        following = {visit.person.number for visit in self.students if visit.following}
        hits, at = self.game.hits, {n: visit.place for n, visit in visits.items()}
        listed = [
            Listed(
                n, p.name, p.code, n in visits, n in following, [*p.notes], hits[n], at.get(n, "")
            )
            for n, p in enumerate(people)
            if n != TEACHER and p.code
        ]
        return Board(*public, *asked, listed, len(following), self.passcode)

    # What people ask for

    async def listen(self, visit: Visit, child: Child) -> None:
        async for message in child.receive(messages.ToServer):
            try:
                if not isinstance(message, messages.FromTeacher):
                    self.obey(visit, message)
                elif visit.person.number == TEACHER:
                    await self.obey_teacher(visit, message)
            except (LmError, OSError) as error:
                visit.send(Notice(explain(error)))
            if not isinstance(message, messages.Showing):
                self.changed()

    def obey(self, visit: Visit, message: messages.ToServer) -> None:
        person = visit.person
        match message:
            case messages.Follow(on):
                visit.following = on
                if on and self.showing:
                    visit.send(self.showing)
            case messages.Guess(word):
                self.game.guess(person.number, word)
            case messages.At(place):
                visit.place = place
            case _ if isinstance(message, messages.Answering):
                self.roster.answers.take(person.number, message)
                self.roster.save()
            case messages.HandIn(note, finding):
                self.roster.hand_in(person, note, finding)
                visit.send(Notice(later("Handed in"), good=True))
            case messages.Train(order, run):
                self.jobs.submit(person.number, self.roster.home(person), order, run)
            case Steer():
                self.jobs.steer(person.number, message)
            case messages.Cancel():
                self.jobs.cancel(person.number)

    async def obey_teacher(self, teacher: Visit, message: messages.FromTeacher) -> None:
        match message:
            case messages.Showing():
                self.showing = message
                for student in self.students:
                    if student.following:
                        student.send(message)
            case messages.SendPrompt() | messages.Gather():
                for student in self.students:
                    student.send(message)
            case messages.StartRound(text):
                self.game.start(text)
            case messages.Reveal(word, entries):
                if played := self.game.reveal(word, entries):
                    self.roster.rounds.append(played)
                    self.roster.save()
            case messages.Remove(number):
                self.roster.people[number].code = ""
                self.jobs.cancel(number)
                if number in self.visits:
                    self.visits[number].terminal.leave(REMOVED)
                self.roster.save()
            case messages.Do("end the game"):
                self.drop_round()
                self.game = Game()
            case messages.Do("change the passcode"):
                old, self.passcode = self.passcode, new_code(2)
                self.roster.withdraw(old, self.passcode)
            case messages.Do("export"):
                file = self.roster.folder / EXPORT
                await asyncio.to_thread(lambda: write_atomically(file, export.archive(self.roster)))
                saved = translate(teacher.terminal.language, "Saved {file}", file=file)
                teacher.send(Notice(saved, good=True))
            case _:
                self.roster.answers.lead(message)
                self.roster.save()

    def drop_round(self) -> None:
        if dropped := self.game.drop():
            self.roster.rounds += dropped
            self.roster.save()
