import math
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from lmcore import files, managing, store
from lmcore.errors import LmError
from lmcore.evaluation.accuracy import answer_accuracy
from lmcore.evaluation.scoring import score as scored
from lmcore.inference.reader import Reader
from lmcore.training import hardware, loop, trainer
from lmcore.training.events import Baseline, Control, Finished, Measured, Stepped
from lmcore.training.learner import Learner
from lmcore.training.optimiser import orthogonalise
from tests.helpers import NEURAL, STORIES, recipe, run


def weights_of(name):
    return store.card_of(name).weights_file  # it holds their checksum


@pytest.mark.parametrize("family", NEURAL)
def test_a_stopped_and_resumed_run_equals_the_unbroken_one(family):
    same = {"family": family, "steps": 40, "shape": {"dropout": 0.1}}
    whole = run(name="whole", **same)[-1]
    half = run(name="half", control=Control(stop_at=20), **same)[-1]
    assert (half.stopped, half.steps) == (True, 20)
    assert weights_of("half") != weights_of("whole")
    managing.rename("half", "moved")
    resumed = list(trainer.resume("moved"))[-1]
    assert (resumed.steps, resumed.valid_loss) == (40, whole.valid_loss)
    assert weights_of("moved") == weights_of("whole")
    assert not store.can_resume("moved")


def test_the_last_event_scores_the_saved_model_on_the_whole_held_out_text():
    last = run(bits=8)[-1]
    made = store.load("mine")
    score = scored(Reader(made), STORIES[len(STORIES) * 9 // 10 :])
    assert last.valid_loss == pytest.approx(score.loss)
    assert last.score.tokens == len(STORIES) - len(STORIES) * 9 // 10


def test_a_run_starts_at_the_uniform_guess_and_reports_a_baseline_and_snapshots():
    events = run(family="moe", snapshots=True)
    looks = [event for event in events if isinstance(event, Measured)]
    assert looks[0].point.valid_loss == pytest.approx(
        math.log(len(store.load("mine").tokenizer)), abs=0.2
    )
    assert [event.title for event in events if isinstance(event, Baseline)] == ["6-gram"]
    assert [sum(layer) for layer in looks[-1].expert_load] == pytest.approx([1, 1])
    assert store.snapshot_steps("mine") == [look.point.step for look in looks]
    assert weights_of(looks[0].snapshot) != weights_of(looks[-1].snapshot)


def test_seconds_bound_the_time_in_steps():
    steps = [
        event.point.seconds
        for event in run(STORIES * 30, seconds=0.3)
        if isinstance(event, Stepped)
    ]
    assert steps[-2] < 0.3 <= steps[-1]


def test_the_gradient_of_the_chunked_loss_is_the_plain_one(monkeypatch):
    monkeypatch.setattr("lmcore.training.learner.LOGITS_AT_ONCE", 1)
    run(family="moe", precision="float32", control=Control(stop_at=3))
    start = trainer.checkpoint.load("mine")
    learner = loop.Run(start).learner
    monkeypatch.setattr(learner.optimiser, "step", lambda _: None)
    reported, model = learner.step(3, 0.0), learner.model.network
    chunked = [weight.grad for weight in model.parameters()]
    inputs, targets = map(torch.as_tensor, learner.batches.at(3))
    hidden, balance = model.hidden_to_train(inputs)
    loss = torch.nn.functional.cross_entropy(model.logits(hidden).mT, targets)
    plain = torch.autograd.grad(loss + balance, list(model.parameters()), allow_unused=True)
    assert reported == pytest.approx(loss.item(), abs=1e-5)
    torch.testing.assert_close(chunked, list(plain))


def test_muon_evens_out_the_singular_values():
    torch.manual_seed(0)
    left, right = torch.linalg.qr(torch.randn(40, 8))[0], torch.linalg.qr(torch.randn(8, 8))[0]
    values = torch.linalg.svdvals(orthogonalise((left * torch.logspace(0, 1.3, 8) @ right)[None]))
    assert 0.6 < values.min() <= values.max() < 1.25


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
def test_every_optimiser_learns(optimiser):
    assert run(optimiser=optimiser, steps=120)[-1].valid_loss < 3.0


@pytest.mark.parametrize("family", NEURAL)
def test_bfloat16_gives_nearly_the_same_loss(monkeypatch, family):
    if family == "lstm" and not hardware.has_bfloat16("cpu"):
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # it has no slow version
    full = run(family=family, precision="float32")[-1].valid_loss
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: True)
    assert run(family=family, name="half")[-1].valid_loss == pytest.approx(full, abs=0.05)
    assert "bfloat16" in store.card_of("half").history.hardware


@pytest.mark.parametrize("family", NEURAL)
@pytest.mark.parametrize("optimiser", ["muon", "sgd"])
def test_a_wild_learning_rate_never_leaves_a_model_of_nans(family, optimiser):
    try:
        last = run(family=family, optimiser=optimiser, learning_rate=1000, steps=30)[-1]
    except LmError as error:
        assert "diverged at step" in str(error)
        assert store.own_names() == [] or store.load("mine")
    else:
        assert math.isfinite(last.valid_loss)
        assert store.card_of("mine").history.curve[-1].valid_loss > 3


def test_divergence_keeps_the_best_model_so_far(monkeypatch):
    real = Learner.step
    monkeypatch.setattr(
        Learner, "step", lambda self, n, done: math.nan if n == 7 else real(self, n, done)
    )
    with pytest.raises(LmError, match="diverged at step 8; kept the model from step 7"):
        run()
    assert store.card_of("mine").history.kept_step == 7


def test_an_overfitted_run_keeps_its_best_step():
    last = run(STORIES[:2100], steps=150, batch=512, shape={"width": 64, "dropout": 0})[-1]
    history = store.card_of("mine").history
    best = min(history.curve, key=lambda point: point.valid_loss)
    assert history.kept_step == best.step < 150
    assert last.valid_loss == pytest.approx(best.valid_loss, abs=1e-5)
    assert any(f"kept step {best.step}" in note for note in last.notes)


@pytest.mark.parametrize("family", ["ngram", "lstm", "transformer"])
@pytest.mark.parametrize("tokenizer", ["bpe", "char", "word"])
@pytest.mark.parametrize("text", ["a", "one\ntwo\nthree\n", "the same line\n" * 500], ids=range(3))
def test_odd_texts_train(family, tokenizer, text):
    for cut in "stream", "lines":
        last = run(text, family=family, tokenizer=tokenizer, cut=cut, overwrite=True)[-1]
        note = "also in the training text" if len(text) > 2000 else "too short to hold any out"
        assert any(note in found for found in last.notes)
        assert store.load("mine").card.cut == cut


def test_an_existing_name_is_never_overwritten_unasked():
    run(family="ngram")
    with pytest.raises(LmError, match="already have a model named mine"):
        run()
    with pytest.raises(LmError, match="empty"):
        run(" ", overwrite=True)
    assert store.card_of("mine").family == "ngram"
    run(overwrite=True)
    assert store.card_of("mine").family == "transformer"


def test_a_full_disk_leaves_the_last_good_checkpoint(monkeypatch):
    run(name="whole")
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 0)

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        for event in trainer.train(recipe()):
            if isinstance(event, Stepped) and event.point.step == 5:
                patch.setattr(files.os, "fsync", full)
    assert trainer.checkpoint.load("mine").progress.step == 4
    list(trainer.resume("mine"))
    assert weights_of("mine") == weights_of("whole")


def test_a_kill_in_the_middle_of_a_save_leaves_the_last_good_checkpoint():
    run(name="whole")
    run(control=Control(stop_at=4))
    program = """if True:
        import os
        from lmcore.training import events, trainer
        os.fsync = lambda file: (os.ftruncate(file, 100), os.kill(os.getpid(), 9))
        list(trainer.resume("mine", events.Control(stop_at=6)))"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    list(trainer.resume("mine"))
    assert weights_of("mine") == weights_of("whole")


def test_fine_tuning_starts_from_the_base_and_leaves_it_alone():
    before = weights_of("en/transformer")
    run("The zorp eats blue glim.\n" * 100, base="en/transformer", cut="lines", steps=25)
    curve = store.card_of("mine").history.curve
    start = scored(Reader(store.load("en/transformer")), "The zorp eats blue glim.").loss
    assert curve[0].valid_loss == pytest.approx(start, abs=1e-4)
    assert curve[-1].valid_loss < start / 2
    assert weights_of("en/transformer") == before


def test_a_race_shares_one_text_and_tokenizer_and_takes_turns():
    events = list(trainer.race(recipe(name="r", tokenizer="bpe")))
    names = [event.name for event in events if isinstance(event, Finished)]
    assert sorted(names) == ["r-lstm", "r-moe", "r-ngram", "r-transformer"]
    assert (
        len({(card.tokenizer_file, card.history.text_digest) for card in map(store.card_of, names)})
        == 1
    )
    steps = [event.point.step for event in events if isinstance(event, Stepped)]
    assert steps == sorted(steps)


def test_accuracy_is_the_share_of_whole_answers_that_are_right():
    last = run(sources=[{"path": "builtin:agreement"}], family="ngram", shape={"order": 6})[-1]
    assert 0.4 < last.accuracy < 0.6  # it sees only the distractor
    run("ab=ba\ncd=dc\n" * 9, cut="lines", name="two", steps=60, shape={"context": 4})
    made = store.load("two")
    for model in made, store.load("mine"):
        examples = [("ab=", "ba"), ("cd=", "dc"), ("cd=", "da"), ("the cat by the dog=", "is")]
        right = []
        for question, answer in examples:
            tokens = model.prompt_tokens(question + answer)
            best = [
                Reader(model).after(tokens[:n])[0].argmax()
                for n in range(len(question) + 1, len(tokens))
            ]
            right.append(best == list(tokens[len(question) + 1 :]))
        assert answer_accuracy(Reader(model), examples) == np.mean(right)


def test_a_card_holds_no_folders_and_no_pasted_text(tmp_path):
    (tmp_path / "diary.txt").write_text(STORIES)
    run(sources=[{"path": str(tmp_path / "diary.txt")}, {"text": "my secret"}])
    card = (store.own_folder("mine") / "card.json").read_text()
    assert "diary.txt" in card
    assert str(tmp_path) not in card
    assert "my secret" not in card


def test_a_refused_setting_leaves_everything_as_it_was():
    run(control=Control(stop_at=4), snapshots=True)
    with pytest.raises(LmError, match="over the limit"):
        run(overwrite=True, shape={"width": 2048, "layers": 24})
    with pytest.raises(LmError, match="multiple of"):
        list(trainer.race(recipe(name="r", shape={"width": 7})))
    assert (store.own_names(), store.can_resume("mine"), store.snapshot_steps("mine")[-1]) == (
        ["mine"],
        True,
        4,
    )


def test_an_overwritten_model_stays_whole_until_the_new_one_is_complete(monkeypatch):
    run(control=Control(stop_at=4), snapshots=True)
    old = weights_of("mine"), store.snapshot_steps("mine"), True
    with monkeypatch.context() as patch, pytest.raises(LmError, match="diverged"):
        patch.setattr(Learner, "step", lambda *_: math.nan)
        run(overwrite=True, family="rnn")
    assert (weights_of("mine"), store.snapshot_steps("mine"), store.can_resume("mine")) == old
    run(overwrite=True, family="rnn", control=Control(stop_at=1))
    kept = "mine-old"
    assert (weights_of(kept), store.snapshot_steps(kept), store.can_resume(kept)) == old
    run(overwrite=True, family="lstm")
    assert (store.own_names(), store.card_of("mine").family) == (["mine", kept], "lstm")


def test_an_overwritten_model_cannot_be_moved_during_the_run_and_is_named_if_that_is_killed():
    run(family="ngram")
    events = trainer.train(recipe(overwrite=True))
    next(event for event in events if isinstance(event, Stepped))
    for name in "mine", "mine-old":
        with pytest.raises(LmError, match="in use by a run"):
            managing.rename(name, "other")
    with pytest.raises(LmError, match="did you mean mine-old"):
        store.find("mine")
    events.close()
    assert store.card_of("mine").family == "ngram"


def test_a_run_that_is_stopped_as_it_diverges_says_so_and_is_not_resumable(monkeypatch):
    def ruin(self, *_):
        self.network.unembedding.bias.data.fill_(math.nan)
        return 1.0

    monkeypatch.setattr(Learner, "step", ruin)
    with pytest.raises(LmError, match="diverged at step 1"):
        run(steps=10_000, control=Control(stop_at=1))
    assert store.own_names() == []


def test_one_diverging_entrant_does_not_end_a_race(monkeypatch):
    real = Learner.step
    monkeypatch.setattr(
        Learner, "step", lambda self, *a: math.nan if self.plan.family == "lstm" else real(self, *a)
    )
    with pytest.raises(LmError, match="r-lstm: diverged"):
        list(trainer.race(recipe(name="r")))
    assert store.own_names() == ["r-moe", "r-ngram", "r-transformer"]


@pytest.mark.parametrize("tokenizer", ["bpe", "word"])
def test_a_token_that_spans_question_and_answer_is_judged_too(tokenizer):
    task = {"sources": [{"path": "builtin:brackets"}], "family": "ngram", "shape": {"order": 1}}
    assert run(tokenizer=tokenizer, **task)[-1].accuracy < 0.05


def test_a_quoted_number_in_a_shape_is_that_number():
    run(shape={"width": "8"})
    assert store.card_of("mine").config.width == 8
