"""What a class was asked and what it answered: questions, predictions, votes and challenges."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from lmplay.classroom import limits, messages
from lmplay.classroom.messages import Asking, Attempt, Beat, Entry, LowestLoss, Standings
from lmplay.lessons.questions import Question, folded

BOARD = 10  # rows of a challenge's board

type State = Literal["open", "on show", "over"]


class Poll(Struct):
    question: Question
    source: str
    state: State = "open"
    said: dict[int, str] = {}  # by person
    right: str = ""
    entries: list[Entry] = []


class Ballot(Struct):
    about: str
    votes: dict[int, bool] = {}  # by person


class Challenge(Struct):
    rules: Beat | LowestLoss
    state: State = "open"
    best: dict[int, Attempt] = {}  # by person, the latest improvement last

    def cost(self, attempt: Attempt) -> float:
        return -attempt.score if isinstance(self.rules, Beat) else attempt.score

    def ranked(self) -> list[tuple[int, Attempt]]:
        return sorted(self.best.items(), key=lambda pair: self.cost(pair[1]))


class Answers(Struct):
    """It is part of the roster, which is saved at each change."""

    polls: list[Poll] = []
    predictions: dict[int, list[messages.Predicted]] = {}  # by person
    ballots: dict[str, Ballot] = {}
    challenges: list[Challenge] = []

    @property
    def poll(self) -> Poll | None:
        return self.polls[-1] if self.polls and self.polls[-1].state != "over" else None

    @property
    def challenge(self) -> Challenge | None:
        last = self.challenges[-1] if self.challenges else None
        return last if last and last.state != "over" else None

    def lead(self, message: messages.Putting | messages.Do) -> None:
        poll, challenge = self.poll, self.challenge
        match message:
            case messages.Put(question, source):
                self.lead(messages.Do("close the question"))
                self.polls.append(Poll(question, source))
            case messages.RevealAnswers(right, entries) if poll:
                poll.state, poll.right, poll.entries = "on show", right, entries
            case messages.Do("close the question") if poll:
                poll.state = "over"
            case messages.SetChallenge(rules):
                self.challenges.append(Challenge(rules))
            case messages.Do("end the challenge") if challenge:  # its board stays until next time
                challenge.state = "on show" if challenge.state == "open" else "over"

    def take(self, person: int, message: messages.Answering) -> None:
        poll, challenge = self.poll, self.challenge
        match message:
            case messages.Answer(number, said) if poll and poll.state == "open":
                if number == len(self.polls):
                    poll.said[person] = said
            case messages.Predicted():
                if len(mine := self.predictions.setdefault(person, [])) < limits.MAX_PREDICTIONS:
                    mine.append(message)
            case messages.Vote(ballot, yes, about):
                self.ballots.setdefault(ballot, Ballot(about)).votes[person] = yes
            case Attempt() if challenge and challenge.state == "open":
                best = challenge.best.get(person)
                if not best or challenge.cost(message) < challenge.cost(best):
                    challenge.best.pop(person, None)  # in a tie, the earlier attempt leads
                    challenge.best[person] = message

    # As one person sees them

    def asking(self, person: int) -> Asking | None:
        if not (poll := self.poll):
            return None
        said = poll.said
        public = len(self.polls), poll.question, poll.source, len(said), said.get(person, "")
        if poll.state == "open":
            return Asking(*public)
        spelled = {folded(one): one for one in reversed(said.values())}
        counts = Counter(map(folded, said.values())).most_common()
        tally = [(spelled[answer], count) for answer, count in counts]
        return Asking(*public, True, poll.right, tally, poll.entries)

    def votes(self) -> dict[str, tuple[int, int]]:
        cast = ((name, ballot.votes.values()) for name, ballot in self.ballots.items())
        return {name: (sum(votes), len(votes) - sum(votes)) for name, votes in cast}

    def standings(self, person: int, names: Sequence[str]) -> Standings | None:
        """`names` is empty for someone who was removed, who then leaves the board."""
        if not (challenge := self.challenge):
            return None
        places = enumerate((pair for pair in challenge.ranked() if names[pair[0]]), start=1)
        ranked = [(at, names[n], one) for at, (n, one) in places if at <= BOARD or n == person]
        return Standings(challenge.rules, challenge.state == "open", ranked)
