"""The switches of a training run, declared once for the command line and the Train screen."""

from typing import Any, NamedTuple


class Switch(NamedTuple):
    name: str  # a field of the recipe, or of its shape
    help: str
    offered: tuple[Any, ...]  # what the arrow keys go through; a number can also be typed
    in_shape: bool = True


SWITCHES = [
    Switch("order", "N: how many tokens an N-gram spans.", (1, 2, 3, 4, 5, 6)),
    Switch(
        "smoothing",
        "How the N-gram shares probability with what it never saw; mle gives that none.",
        ("mle", "add-k", "interpolated", "kneser-ney"),
    ),
    Switch("add_k", "What add-k smoothing adds to every count.", (0.01, 0.1, 0.5, 1.0)),
    Switch("interpolation", "An order's share against those below it.", (0.3, 0.6, 0.8, 0.95)),
    Switch("prune", "Drop the N-grams seen this often or less.", (1, 2, 5), False),
    Switch("preset", "2017 is the block of the first Transformer paper.", ("2017",), False),
    Switch("layers", "How many layers are stacked.", (1, 2, 3, 4, 6, 8)),
    Switch("width", "How many numbers stand for a token in a layer.", (32, 64, 96, 128, 192, 256)),
    Switch("context", "How many tokens it sees at once.", (16, 32, 64, 128, 256)),
    Switch("heads", "How many ways each layer attends.", (1, 2, 4, 8)),
    Switch("feed_forward", "Hidden units a token uses in each layer.", (64, 128, 256, 512, 1024)),
    Switch(
        "positions",
        "How attention learns the order of the tokens.",
        ("rotary", "sinusoidal", "learned", "none"),
    ),
    Switch("norm", "Normalise before each part of a block, or after it.", ("pre", "post")),
    Switch("scale", "Divide attention scores by √d.", (True, False)),
    Switch("causal", "Mask the future. Without it the model sees the answer.", (True, False)),
    Switch("experts", "How many experts each layer has.", (2, 4, 8, 16)),
    Switch("top_k", "How many experts each token goes to.", (1, 2, 4)),
    Switch("balance", "Weight of the loss that evens out the experts' load.", (0.0, 0.02, 0.1)),
    Switch("dropout", "Share of units silenced at random while training.", (0.0, 0.1, 0.2, 0.4)),
    Switch("optimiser", "How gradients become steps.", ("muon", "adamw", "sgd"), False),
    Switch(
        "learning_rate",
        "The size of the steps.",
        (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1.0, 1000.0),
        False,
    ),
    Switch("batch", "Tokens in each step.", (256, 512, 1024, 2048, 4096), False),
    Switch("seed", "Fixes the starting weights and the order of the text.", (0, 1, 2, 3), False),
    Switch("device", "Where to train; by default, the fastest.", ("cpu", "cuda", "mps"), False),
]


def recipe_values(given: dict[str, Any]) -> dict[str, Any]:
    """Flat values as a recipe's: without those left open, and with the shape's in their table."""
    in_shape = {switch.name for switch in SWITCHES if switch.in_shape}
    given = {name: value for name, value in given.items() if value is not None}
    shape = {name: value for name, value in given.items() if name in in_shape}
    return {name: value for name, value in given.items() if name not in shape} | {"shape": shape}
