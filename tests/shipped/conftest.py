"""The tests in this folder are about the weights that ship. All others use tests/fixtures."""

import sys

import pytest

from lmcore import store
from lmcore.paths import ASSETS


def forget_models():
    """Empty every cache of ours, since some keep a model or a list of them by name."""
    ours = [m for name, m in sys.modules.items() if name.split(".")[0] in ("lmcore", "lmplay")]
    for module in ours:
        for value in list(vars(module).values()):
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()


@pytest.fixture(scope="module", autouse=True)
def shipped_models():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "SHIPPED", ASSETS / "models")
        patch.delenv("LMPLAY_SHIPPED")
        forget_models()
        yield
    forget_models()
