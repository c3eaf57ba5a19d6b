import lmplay.terminal  # isort: skip  # noqa: F401

import pytest
import torch
from hypothesis import HealthCheck, settings

from lmcore.training import hardware
from lmplay import engine

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
torch.set_num_threads(1)
hardware.THREADS = 1


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has an empty home, and works in an empty folder."""
    monkeypatch.setenv("LMPLAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)
    engine.forget_cards()
    return tmp_path / "home"
