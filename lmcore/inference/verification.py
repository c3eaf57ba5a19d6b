"""Chain-of-Verification (Dhuliawala et al. 2023), in its factored form.

1. The model drafts an answer.
2. It plans questions that would check the draft.
3. It answers each in a new conversation, so that it cannot copy the draft's mistakes.
4. It answers again, with those answers before it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from msgspec.structs import replace

from lmcore.inference.chat import prompt_of, reply
from lmcore.inference.conversation import Check, Message, Verification
from lmcore.inference.reader import Reader

MOST_CHECKS = 3
_QUESTION = re.compile(r"(?m)^[\W\d]*(\w.{4,}?[?？])")


class Wording(NamedTuple):
    plan: str
    example: tuple[str, str]  # a small model needs to be shown one: a text, and its questions
    briefly: str
    revise: str


ENGLISH = Wording(
    "Write short questions that check the facts in this text, one on each line.\n\n{draft}",
    (
        "The Eiffel Tower is in Paris. It was finished in 1889.",
        "Where is the Eiffel Tower?\nWhen was the Eiffel Tower finished?",
    ),
    "{question} Answer in one sentence.",
    "{facts}\n\nUsing these facts, answer the question: {question}",
)
CHINESE = Wording(
    "写几个简短的问题，用来核对这段话里的事实，每行一个。\n\n{draft}",
    ("埃菲尔铁塔在巴黎，建成于1889年。", "埃菲尔铁塔在哪里？\n埃菲尔铁塔是哪一年建成的？"),
    "{question}请用一句话回答。",
    "{facts}\n\n请根据这些事实回答问题：{question}",
)


def verify(reader: Reader, question: str, draft: str) -> Iterator[Verification]:
    """Steps 2 to 4, after each new token. The last is complete."""
    words = CHINESE if re.search("[一-鿿]", question) else ENGLISH
    found = Verification(draft)
    shown = [words.plan.format(draft=words.example[0]), words.example[1]]
    for plan in _answering(reader, [*shown, words.plan.format(draft=draft)], 64):
        yield (found := replace(found, plan=plan))
    questions = list(dict.fromkeys(_QUESTION.findall(found.plan)))[:MOST_CHECKS]
    checks = [Check(asked) for asked in questions]
    for number, asked in enumerate(questions):
        for answer in _answering(reader, [words.briefly.format(question=asked)], 48):
            checks[number] = Check(asked, answer)
            yield (found := replace(found, checks=tuple(checks), step=3))
    facts = "\n".join(check.answer for check in checks)
    again = [words.revise.format(facts=facts, question=question)]
    for revised in _answering(reader, again, 128) if checks else [draft]:
        yield (found := replace(found, revised=revised, step=4))
    yield replace(found, step=5)


def _answering(reader: Reader, turns: Sequence[str], tokens: int) -> Iterator[str]:
    """The answer so far, in a conversation that has only these turns."""
    messages = [Message("assistant" if n % 2 else "user", text) for n, text in enumerate(turns)]
    said = islice(reply(reader, prompt_of(reader, messages)), tokens)
    return (text.strip() for text in accumulate(token.adds for token in said))
