"""What a conversation asks its models."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lmcore.inference.chat import ANSWER_TOKENS, instructions, prompt_of, reply, with_passages
from lmcore.inference.conversation import Message, Said, Verification, text_of
from lmcore.inference.reader import Reader
from lmcore.inference.settings import Sampling
from lmcore.inference.verification import verify
from lmplay.engine.query import Query
from lmplay.state.chat import Chat, Speaker


def messages_of(chat: Chat, speaker: Speaker, number: int) -> tuple[Message, ...]:
    """One column's conversation, up to the question of a turn."""
    messages = instructions(chat.system)
    for turn in chat.turns[: number + 1]:
        messages.append(
            Message("user", with_passages(turn.question, turn.passages * speaker.reads))
        )
        messages.append(Message("assistant", text_of(turn.answer_of(speaker).tokens)))
    return tuple(messages[:-1])


class Written(NamedTuple):
    tokens: tuple[Said, ...]
    done: bool = False


class Reply(Query[Written], frozen=True):
    messages: tuple[Message, ...]
    sampling: Sampling
    kept: tuple[Said, ...] = ()
    then: tuple[int, ...] = ()  # a token that was chosen, not drawn

    def answers(self, reader: Reader) -> Iterator[Written]:
        tokens, given = self.kept, (*(said.token for said in self.kept), *self.then)
        drawn = reply(reader, prompt_of(reader, self.messages), self.sampling, given, len(tokens))
        for said in islice(drawn, ANSWER_TOKENS):
            yield Written(tokens := (*tokens, said))
        yield Written(tokens, done=True)


class Prompt(NamedTuple):
    text: str
    pieces: list[tuple[str, bool]]  # each token's label, and whether it is a special one
    seen: int  # how many tokens Inspect reads at the most


class PromptOf(Query[Prompt], frozen=True):
    messages: tuple[Message, ...]

    def answer(self, reader: Reader) -> Prompt:
        text, tokenizer = prompt_of(reader, self.messages), reader.bundle.tokenizer
        tokens = reader.bundle.prompt_tokens(text)
        special = (not tokenizer.pieces[token] for token in tokens)
        pieces = list(zip(tokenizer.labels(tokens), special, strict=True))
        return Prompt(text, pieces, reader.model.config.context)


class Verify(Query[Verification], frozen=True):
    question: str
    draft: str

    def answers(self, reader: Reader) -> Iterator[Verification]:
        return verify(reader, self.question, self.draft)
