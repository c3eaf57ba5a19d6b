import lmplay.shell.terminal  # isort: skip  # noqa: F401

import os
import threading

import pytest
import torch
from hypothesis import HealthCheck, settings

from lmcore import language, store
from lmcore.training import hardware
from lmplay.engine.channel import Channel
from lmplay.engine.child import Link
from lmplay.engine.engine import Engine
from lmplay.engine.worker import Worker
from tests.fixtures import shipped_folder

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
# `en/lstm` and the like are tiny fixtures, here and in child processes, but for tests/shipped.
store.SHIPPED = shipped_folder()
os.environ["LMPLAY_SHIPPED"] = str(store.SHIPPED)


def worker_in_a_thread(engine, kind):
    """The same channel as to a child process, without importing torch for every test."""
    (asked, ask), (answered, answer) = os.pipe(), os.pipe()
    app = Channel(os.fdopen(asked, "rb"), os.fdopen(answer, "wb"))
    threading.Thread(target=Worker().serve, args=[app], daemon=True).start()
    return Link(Channel(os.fdopen(answered, "rb"), os.fdopen(ask, "wb")))


@pytest.fixture
def real_workers():
    """Ask for this to run the models in child processes, as the app does."""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    """Every test has an empty home, and works in an empty folder."""
    monkeypatch.setenv("LMPLAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(language, "current", "en")
    monkeypatch.chdir(tmp_path)
    if "real_workers" not in request.fixturenames:
        monkeypatch.setattr(Engine, "open", worker_in_a_thread)
    return tmp_path / "home"
