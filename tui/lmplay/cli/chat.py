"""`lmplay chat`: one message to a chat model."""

from collections import deque
from itertools import islice
from pathlib import Path

import click

from lmcore.language import _
from lmcore.limits import MAX_CHAT
from lmplay.cli import common
lazy from lmcore import api
lazy from lmcore.checking import checked
lazy from lmcore.inference.chat import instructions, prompt_of, reply, with_passages
lazy from lmcore.inference.verification import verify as verification


@click.command()
@click.argument("message")
@common.model_option
@click.option("--system", help="A system prompt, in place of the template's own.")
@click.option("--document", type=click.Path(path_type=Path), help="A file to retrieve from.")
@click.option("--verify", is_flag=True, help="Have the model check its draft, and answer again.")
@click.option("--tokens", type=click.IntRange(1, MAX_CHAT), default=200, help="The most to write.")
@click.option("--temperature", default=0.0, help="0 always takes the likeliest token.")
@click.option("--seed", default=0, help="The same seed gives the same answer.")
@common.exact_option
@common.json_option
def chat(
    message: str,
    names: common.Names,
    system: str | None,
    document: Path | None,
    verify: bool,
    tokens: int,
    exact: bool,
    as_json: bool,
    **settings: float,
) -> None:
    """Answer MESSAGE. A model without a chat template simply continues it."""
    if not names:
        raise click.UsageError(
            _("name a model, such as --model hf:HuggingFaceTB/SmolLM2-135M-Instruct")
        )
    message, sampling, rows = common.read_prompt(message), checked(settings, api.Sampling), []
    passages = (
        api.Document(api.read_file(document).content).for_a_question(message) if document else ()
    )
    messages = [*instructions(system), api.Message("user", with_passages(message, passages))]

    def show(text: str) -> str:
        if not as_json:
            common.show(text)
        return text

    for model in common.load_models(names, None, exact=exact):
        show(f"{model.bundle.name}\n" * (len(names) > 1))
        prompt = prompt_of(model, messages)
        answer = "".join(show(said.adds) for said in islice(reply(model, prompt, sampling), tokens))
        row = common.row_of(model, prompt=prompt, answer=answer)
        if verify:
            found = deque(verification(model, message, answer), maxlen=1)[0]
            row |= {"draft": answer, "checks": found.checks, "answer": found.revised}
            for check in found.checks:
                show(f"\n\nCheck: {check.question}\n{check.answer}")
            show(f"\n\nRevised: {found.revised}")
        show("\n" * (1 + (len(names) > 1)))
        rows.append(row)
    if as_json:
        common.print_json({"models": rows} | ({"passages": passages} if document else {}))
