"""The switches of a training run, declared once for the command line and the Train screen."""

from typing import Any, NamedTuple

from lmcore.language import later


class Switch(NamedTuple):
    name: str  # a field of the recipe, or of its shape
    help: str
    offered: tuple[Any, ...]  # what the arrow keys go through; a number can also be typed
    in_shape: bool = True


SWITCHES = [
    Switch("order", later("N: how many tokens an N-gram spans."), (1, 2, 3, 4, 5, 6)),
    Switch(
        "smoothing",
        later("How the N-gram shares probability with what it never saw; mle gives that none."),
        ("mle", "add-k", later("interpolated"), "kneser-ney"),
    ),
    Switch("add_k", later("What add-k smoothing adds to every count."), (0.01, 0.1, 0.5, 1.0)),
    Switch(
        "interpolation", later("An order's share against those below it."), (0.3, 0.6, 0.8, 0.95)
    ),
    Switch("prune", later("Drop the N-grams seen this often or less."), (1, 2, 5), False),
    Switch("preset", later("2017 is the block of the first Transformer paper."), ("2017",), False),
    Switch("layers", later("How many layers are stacked."), (1, 2, 3, 4, 6, 8)),
    Switch(
        "width",
        later("How many numbers stand for a token in a layer."),
        (32, 64, 96, 128, 192, 256),
    ),
    Switch(
        "embedding", later("How many numbers stand for a token on the way in."), (16, 32, 64, 128)
    ),
    Switch("context", later("How many tokens it sees at once."), (16, 32, 64, 128, 256)),
    Switch("heads", later("How many ways each layer attends."), (1, 2, 4, 8)),
    Switch(
        "feed_forward", later("Hidden units a token uses in each layer."), (64, 128, 256, 512, 1024)
    ),
    Switch(
        "positions",
        later("How attention learns the order of the tokens."),
        (later("rotary"), later("sinusoidal"), later("learned"), later("none")),
    ),
    Switch(
        "norm",
        later("Normalise before each part of a block, or after it."),
        (later("pre"), later("post")),
    ),
    Switch("scale", later("Divide attention scores by √d."), (True, False)),
    Switch(
        "causal", later("Mask the future. Without it the model sees the answer."), (True, False)
    ),
    Switch("experts", later("How many experts each layer has."), (2, 4, 8, 16)),
    Switch("top_k", later("How many experts each token goes to."), (1, 2, 4)),
    Switch(
        "balance", later("Weight of the loss that evens out the experts' load."), (0.0, 0.02, 0.1)
    ),
    Switch(
        "dropout", later("Share of units silenced at random while training."), (0.0, 0.1, 0.2, 0.4)
    ),
    Switch("optimiser", later("How gradients become steps."), ("muon", "adamw", "sgd"), False),
    Switch(
        "learning_rate",
        later("The size of the steps."),
        (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1.0, 1000.0),
        False,
    ),
    Switch("batch", later("Tokens in each step."), (256, 512, 1024, 2048, 4096), False),
    Switch(
        "seed", later("Fixes the starting weights and the order of the text."), (0, 1, 2, 3), False
    ),
    Switch(
        "device", later("Where to train; by default, the fastest."), ("cpu", "cuda", "mps"), False
    ),
]
# What the app calls each setting.
LABELS = {
    "text": later("text"),
    "family": later("family"),
    "seconds": later("seconds"),
    "base": later("start from"),
    "tokenizer": later("tokenizer"),
    "cut": later("read as"),
    "name": later("name"),
    "order": later("order"),
    "smoothing": later("smoothing"),
    "add_k": later("add k"),
    "interpolation": later("interpolation"),
    "prune": later("prune"),
    "preset": later("preset"),
    "layers": later("layers"),
    "width": later("width"),
    "embedding": later("embedding"),
    "context": later("context"),
    "heads": later("heads"),
    "feed_forward": later("feed forward"),
    "positions": later("positions"),
    "norm": later("norm"),
    "scale": later("scale"),
    "causal": later("causal"),
    "experts": later("experts"),
    "top_k": later("top k"),
    "balance": later("balance"),
    "dropout": later("dropout"),
    "optimiser": later("optimiser"),
    "learning_rate": later("learning rate"),
    "batch": later("batch"),
    "seed": later("seed"),
    "device": later("device"),
}


def recipe_values(given: dict[str, Any]) -> dict[str, Any]:
    """Flat values as a recipe's: without those left open, and with the shape's in their table."""
    in_shape = {switch.name for switch in SWITCHES if switch.in_shape}
    given = {name: value for name, value in given.items() if value is not None}
    shape = {name: value for name, value in given.items() if name in in_shape}
    return {name: value for name, value in given.items() if name not in shape} | {"shape": shape}
