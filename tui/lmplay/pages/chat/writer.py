"""Keeps the models writing until every column on show has answered every question."""

from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from lmcore.inference.conversation import Message, Verification
from lmplay.engine.query import Query
from lmplay.engine.worker import Failure
from lmplay.pages.chat.queries import Reply, Verify, Written, messages_of
from lmplay.pages.host import Host
from lmplay.state.chat import Answer, Speaker


class Job(NamedTuple):
    number: int  # of the turn
    messages: tuple[Message, ...]
    verifies: bool


def is_due(answer: Answer) -> bool:
    return not answer.done or bool(answer.verification and answer.verification.step < 5)


class Writer:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.jobs: dict[Speaker, Job] = {}  # what each has been asked
        self.chosen: dict[Speaker, tuple[int, ...]] = {}  # a token to go on with

    def follow(self, speakers: list[Speaker]) -> None:
        session, due = self.host.session, dict[Speaker, Job]()
        for speaker in speakers:
            answers = (turn.answer_of(speaker) for turn in session.chat.turns)
            number, answer = next(((n, a) for n, a in enumerate(answers) if is_due(a)), (0, None))
            if answer and answer.speaker not in due:
                messages = messages_of(session.chat, speaker, number)
                due[answer.speaker] = job = Job(number, messages, answer.done)
                if self.jobs.get(answer.speaker) != job:
                    self.ask(answer, job)
        for speaker in self.jobs.keys() - due.keys():
            self.host.engine.drop((self, speaker))
        self.jobs = due

    def restart(self) -> None:
        """An answer was cut back or stopped, so what is on its way no longer fits."""
        self.follow([])

    def ask(self, answer: Answer, job: Job) -> None:
        session, speaker = self.host.session, answer.speaker
        query: Query[Any]
        if answer.done and answer.verification:
            query = Verify(session.chat.turns[job.number].question, answer.verification.draft)
        else:
            sampling = replace(session.sampling, temperature=session.chat.temperature)
            query = Reply(job.messages, sampling, answer.tokens, self.chosen.pop(speaker, ()))
        got, edits = partial(self.got, speaker, job), session.edits_of(speaker.model)
        self.host.engine.query((self, speaker), speaker.model, query, got, False, edits=edits)

    def got(self, speaker: Speaker, job: Job, news: Written | Verification | Failure) -> None:
        chat, number = self.host.session.chat, job.number
        if messages_of(chat, speaker, number)[-1:] != job.messages[-1:] or not chat.turns[number:]:
            self.restart()  # the session was replaced while another page was on show
        if self.jobs.get(speaker) != job:
            return
        answer = chat.turns[number].answer_of(speaker)
        match news:
            case Written(tokens, done):
                answer = Answer(speaker, tokens, done)
            case Verification():
                answer = replace(answer, verification=news)
            case Failure(problem):
                answer = replace(answer, done=True, problem=problem, verification=None)
        self.host.change(chat=chat.answered(number, answer))
