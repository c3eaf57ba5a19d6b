"""Chat. A model still only continues a text: a template writes the conversation out as one.

An instruction-tuned model was trained on texts of that form, in which special tokens mark whose
turn it is. Its answer is the continuation, up to the token that ends a turn.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from lmcore.checking import check_fields, check_range
from lmcore.errors import LmError
from lmcore.inference.candidates import likeliest
from lmcore.inference.conversation import Message, Said
from lmcore.inference.decoding import Decoder
from lmcore.inference.healing import checked_prompt
from lmcore.inference.reader import Reader, check_cancelled
from lmcore.inference.sampling import allowed, pick
from lmcore.inference.settings import Sampling
from lmcore.limits import MAX_CHAT
from lmcore.models.protocol import TokenIds
from lmcore.text.tokenizer import END

GREEDY = Sampling(temperature=0)
ANSWER_TOKENS = 200
ALTERNATIVES = 5


def with_passages(question: str, passages: Sequence[str]) -> str:
    """Retrieval-augmented generation (Lewis et al. 2020): the passages go into the message."""
    return "\n".join([*reversed(passages), "", question]) if passages else question


def prompt_of(reader: Reader, messages: Sequence[Message]) -> str:
    """What the model is given. The oldest turns are left out if it would be too long."""
    tokenizer, messages = reader.bundle.tokenizer, list(messages)
    room = _longest(reader) - min(ANSWER_TOKENS, _longest(reader) // 4)
    first = int(messages[0].role == "system")
    while True:
        turns = [(message.role, checked_prompt(message.content)) for message in messages]
        prompt = tokenizer.conversation(turns)
        if (count := len(reader.bundle.prompt_tokens(prompt))) <= room:
            return prompt
        if len(messages) - first < 3:
            raise LmError(
                "the message takes {count:,} tokens; the limit is {room:,}", count=count, room=room
            )
        del messages[first : first + 2]


def _longest(reader: Reader) -> int:
    return min(MAX_CHAT, reader.bundle.tokenizer.longest or reader.model.config.context)


def reply(
    reader: Reader, prompt: str, sampling: Sampling = GREEDY, given: TokenIds = (), kept: int = 0
) -> Iterator[Said]:
    """The answer's tokens. The first are `given`, and the first `kept` of those are not repeated.

    The prompt ends at a token's end by design, so there is nothing to heal.
    """
    check_fields(sampling)
    tokenizer = reader.bundle.tokenizer
    context, answer = reader.bundle.prompt_tokens(prompt), list(given[:kept])
    decoder = Decoder(reader, (*context, *answer), _longest(reader))
    while len(context) + len(answer) < _longest(reader):
        check_cancelled()
        chances, place = allowed(decoder.after((*context, *answer))), len(answer)
        drawn = pick(sampling, Random(sampling.seed << 32 | place), chances)
        token = given[place] if place < len(given) else drawn
        before = tokenizer.spell(answer).decode(errors="ignore")
        answer.append(token)
        adds = tokenizer.spell(answer).decode(errors="ignore")[len(before) :]
        best = (
            (t, tokenizer.label(t), float(chances[t])) for t in likeliest(chances, ALTERNATIVES)
        )
        is_end = token == END or token in tokenizer.names
        yield Said(token, adds, float(chances[token]), tuple(best), is_end)
        if is_end:
            return


def chat(
    reader: Reader,
    message: str | Sequence[Message],
    system: str | None = None,
    tokens: int = ANSWER_TOKENS,
    sampling: Sampling = GREEDY,
) -> str:
    """The answer to a message, or to the last of several."""
    check_range("tokens", tokens, 0, MAX_CHAT)
    messages = [Message("user", message)] if isinstance(message, str) else message
    prompt = prompt_of(reader, [*instructions(system), *messages])
    return "".join(said.adds for said in islice(reply(reader, prompt, sampling), tokens))


def instructions(system: str | None) -> list[Message]:
    """Without any, many templates put in a system prompt of their own."""
    return [] if system is None else [Message("system", system)]
