"""Choosing what a recipe leaves open, from the budget, the text and the speed of the machine.

A larger model learns more from each token, but gets through fewer of them. In runs of seconds or
minutes the best size is the one that sees about five tokens for each parameter of its layers.
"""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from lmcore.checking import checked
from lmcore.models.config import Config
from lmcore.models.registry import family_named
from lmcore.text.tokenizer import END
from lmcore.training.corpus import Corpus
from lmcore.training.recipe import OptimiserKind, Recipe
from lmcore.training.tables import CONTEXT
lazy from lmcore.runtime.weights import count_parameters, empty_network

# Width and layers, smallest first.
SIZES = [(64, 2), (96, 2), (96, 3), (128, 3), (160, 4), (192, 4), (256, 4), (320, 6), (512, 6)]
TOKENS_PER_PARAMETER = 5
OVERHEAD = 60_000  # a token's work outside the matrices, counted as so many parameters
MOST_PASSES = 16  # over the text, in a timed run; more would only memorise it
LEAST_STEPS = 200
ROWS = 32  # of a table, in a step
TUNING = 0.2  # of the usual learning rate, for a pre-trained classifier
RATES: dict[OptimiserKind, float] = {"muon": 0.02, "adamw": 0.004, "sgd": 0.3}


class Plan(Struct, frozen=True, kw_only=True):
    family: str
    config: Config = field(name="shape")
    batch: int  # tokens a step
    optimiser: OptimiserKind
    learning_rate: float
    weight_decay: float
    seed: int
    seconds: float | None  # the run ends at whichever of these two comes first
    steps: int
    device: str = "cpu"
    threads: int = 1
    bfloat16: bool = False
    compiled: bool = False

    def progress(self, step: int, seconds: float) -> float:
        return max(step / self.steps, seconds / self.seconds if self.seconds else 0.0)


def work_per_token(family: str, config: Config) -> tuple[int, int]:
    """A token's cost in parameters, and how many of them belong to the layers."""
    network = empty_network(family_named(family), config)
    tables = sum(w.numel() for name, w in network.named_parameters() if "embedding.weight" in name)
    layers = count_parameters(network, config)[1] - tables
    return layers + network.unembedding.weight.numel() + OVERHEAD, layers


def make_plan(recipe: Recipe, corpus: Corpus, speed: float, base: Config | None = None) -> Plan:
    """`speed` is the work that the machine does in a second, in the units of `work_per_token`."""
    text, family = len(corpus.train), family_named(recipe.family)
    fixed = {**family.fixed, "labels": len(corpus.facts.labels)}
    base = base and replace(base, **fixed)

    def affordable(work: int) -> float:
        """How many tokens the run gets through, if each takes this much work."""
        if recipe.steps:
            return recipe.steps * (recipe.batch or 1536)
        return min(speed * recipe.budget / work, max(MOST_PASSES * text, 100_000))

    config = base or _config(recipe, corpus, *SIZES[0], affordable(2 * OVERHEAD))
    for width, layers in [] if base else SIZES[1:]:
        larger = _config(recipe, corpus, width, layers, float("inf"))
        work, parameters = work_per_token(recipe.family, larger)
        if affordable(work) < TOKENS_PER_PARAMETER * parameters or parameters > 2 * text:
            break
        config = _config(recipe, corpus, width, layers, affordable(work))
    tokens = affordable(work_per_token(recipe.family, config)[0])

    batch = recipe.batch or 256 * max(2, round(6 * (tokens / 500_000) ** 0.3))
    if tokens > 4 * text and "dropout" in family.settings.keys() - recipe.settings.keys():
        config = replace(config, dropout=0.1 if tokens < 10 * text else 0.2)
    # Wide models and long runs want smaller steps, and so does a model that knows much already.
    rate = RATES[recipe.optimiser] * min(1.0, (500_000 / tokens) ** 0.2) * (0.15 if base else 1)
    if "recurrence" in family.parts:
        rate *= 2  # one recurrent layer can take larger steps than a stack
    steps = max(LEAST_STEPS, MOST_PASSES * text // batch)
    if corpus.facts.labels:  # a whole text gives only one label to learn from
        rows = int((corpus.train == END).sum())
        batch = recipe.batch or min(ROWS * text // rows, 65_536)
        rate = RATES[recipe.optimiser] * (TUNING if base else 0.25)
        steps = max(LEAST_STEPS // 4 if base else LEAST_STEPS, MOST_PASSES * text // batch)
    return Plan(
        family=recipe.family,
        config=config,
        batch=batch,
        optimiser=recipe.optimiser,
        learning_rate=recipe.learning_rate or rate,
        weight_decay=0.05 if recipe.weight_decay is None else recipe.weight_decay,
        seed=recipe.seed,
        seconds=None if recipe.steps else recipe.budget,
        steps=recipe.steps or steps,
    )


def plan_for_vectors(recipe: Recipe, corpus: Corpus, threads: int) -> Plan:
    """A skip-gram's size is its own settings', so there is nothing to time."""
    batch = min(8192, max(256, len(corpus.train) // 200))
    return Plan(
        family=recipe.family,
        config=checked(recipe.settings | {"vocabulary": len(corpus.tokenizer)}, Config),
        batch=batch,
        optimiser="sgd",
        learning_rate=3.0,
        weight_decay=0.0,
        seed=recipe.seed,
        seconds=None if recipe.steps else recipe.budget,
        steps=recipe.steps or max(LEAST_STEPS, MOST_PASSES * len(corpus.train) // batch),
        threads=recipe.threads or threads,
    )


def _config(recipe: Recipe, corpus: Corpus, width: int, layers: int, tokens: float) -> Config:
    """The recipe's own settings, and for the rest those of a model of about this size."""
    family, chosen = family_named(recipe.family), recipe.settings
    # A short run cannot learn to use a long context, which only makes attention dearer.
    context = 32 if tokens < 800_000 else 64 if tokens < 8_000_000 else 128
    values: dict[str, Any] = {"context": max(context, 64) if corpus.facts.examples else context}
    if corpus.facts.labels:
        values["context"] = CONTEXT
    if "recurrence" in family.parts:  # one wide layer learns fastest
        memory = 32 * round(width * (2 * layers) ** 0.5 / 32)
        embedding = width if len(corpus.tokenizer) > 300 else width // 2
        values |= {"width": memory, "layers": 1, "embedding": embedding}
    else:
        pair = 2 * chosen.get("heads", 1)  # each head's width must be even
        width = chosen.get("width", -(-width // pair) * pair)
        heads = next((h for h in (max(4, width // 48), 4, 2) if width % (2 * h) == 0), 1)
        values |= {"width": width, "layers": layers, "heads": heads, "feed_forward": 3 * width}
        # Small experts spend more time in being called than in working, so there are fewer.
        values["experts"] = max(8 if width > 128 else 4, chosen.get("top_k", 0))
    values = {name: value for name, value in values.items() if name in family.settings}
    sizes = {"vocabulary": len(corpus.tokenizer), "labels": len(corpus.facts.labels)}
    return checked(values | chosen | sizes | dict(family.fixed), Config)
