"""The loop on its own, with no export."""

import copy
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from helpers import job_for, raises
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from torch.overrides import TorchFunctionMode

from padlab.training.finetune import loop as loop_module
from padlab.training.finetune.batches import CropLoader, passes_of, split_evenly
from padlab.training.finetune.checkpoints import Checkpoints, Progress
from padlab.training.finetune.loop import Loop
from padlab.training.finetune.trainer import fit

CPU = torch.device("cpu")
TINY = {"roi": "none", "random_weights": True, "size": 32, "learning_rate": 0.003}


@pytest.fixture(autouse=True)
def messages_on_standard_error(monkeypatch):
    """Otherwise pytest's own logging takes them, unless an earlier test has run a command."""
    monkeypatch.setattr("padlab.support.progress.log.propagate", False)


@pytest.fixture
def job_of(manifest, tmp_path):
    def make(out="run", model="timm:test_resnet", epochs=2, batch_size=16, **changes):
        settings = {"model": model, "epochs": epochs, "batch_size": batch_size} | TINY | changes
        return job_for(manifest, tmp_path / out, tmp_path / "cache", **settings)

    return make


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setattr("padlab.training.finetune.network.bf16_is_faster", lambda _: False)


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@given(st.integers(2, 300), st.integers(2, 64), st.integers(2, 40), st.integers(1, 4))
def test_each_capture_is_in_one_pass_and_never_alone(captures, batch, most, processes):
    captures, batch = max(captures, 2 * processes), max(batch, 2 * processes)
    seen = []
    for step in split_evenly(np.arange(captures), batch, 2 * processes):
        assert len(step) <= max(batch, 4 * processes - 1)
        shares = [passes_of(step, most, process, processes) for process in range(processes)]
        assert len({len(share) for share in shares}) == 1
        for part in (part for share in shares for part in share):
            assert 2 <= len(part) <= max(most, 4)
            seen += part.tolist()
    assert sorted(seen) == list(range(captures))


@pytest.mark.parametrize(
    ("optimiser", "kind", "schedule", "pass_size"),
    [("adamw", torch.optim.AdamW, "cosine", 16), ("adam", torch.optim.Adam, "constant", 3)],
)
def test_it_learns_what_a_textbook_loop_learns(job_of, fp32, optimiser, kind, schedule, pass_size):
    job = job_of(model="timm:test_vit", optimiser=optimiser, schedule=schedule, weight_decay=0.3)
    loop = Loop(job)
    loop.pass_size = pass_size
    network = copy.deepcopy(loop.network)
    textbook = kind(network.parameters(), 0.003, weight_decay=0.3)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(textbook, 6)
    for epoch in range(2):
        for step in np.split(np.random.default_rng([0, epoch]).permutation(48), 3):
            batch = loop.train.load(step, epoch)
            textbook.zero_grad()
            torch.nn.functional.cross_entropy(network(batch.views)[0], batch.bona_fide).backward()
            textbook.step()
            if schedule == "cosine":
                cosine.step()
    loop.fit()
    views = loop.dev.load(np.arange(16)).views
    torch.testing.assert_close(loop.network(views), network(views), atol=2e-3, rtol=0)


def test_a_small_memory_means_more_passes_and_the_report_says_so(job_of, monkeypatch):
    loop = Loop(job_of())
    assert loop.pass_size == 16
    ten = loop.network.activation_bytes(loop.train.load(np.arange(10)).views)
    twenty = loop.network.activation_bytes(loop.train.load(np.arange(20)).views)
    monkeypatch.setattr(loop_module, "activation_budget", lambda _: (twenty - ten) // 2)
    assert "passes of up to 5 captures" in " ".join(fit(job_of())[2])


def test_the_epoch_with_the_lowest_class_balanced_dev_loss_is_kept(job_of, fp32):
    job = job_of(epochs=4)
    # With dev's labels swapped, the more it learns the worse it does.
    swapped = pl.col("label").replace({"attack": "bona_fide", "bona_fide": "attack"})
    job = replace(job, dev=job.dev.filter(pl.col("attack_type").ne_missing("print")))
    job = replace(job, dev=job.dev.with_columns(swapped))
    network, progress, _ = fit(job)
    dev = CropLoader(job, job.dev, CPU).load(np.arange(12))
    losses = torch.nn.functional.cross_entropy(
        network.eval()(dev.views)[0], dev.bona_fide, reduction="none"
    )
    balanced = (losses[dev.bona_fide == 0].mean() + losses[dev.bona_fide == 1].mean()) / 2
    assert progress.best_epoch < 4
    assert balanced.item() == pytest.approx(min(e.dev_loss for e in progress.epochs), rel=1e-4)


def test_the_commoner_class_is_not_favoured(job_of):
    """All captures are one picture, so the best score is the prior that the loss implies."""
    job = job_of(model="timm:test_vit", epochs=8, batch_size=40, augment=False)
    labels = pl.Series("label", ["bona_fide"] * 4 + ["attack"] * 36)
    rows = job.train[[0] * 40].with_columns(labels)
    job = replace(job, train=rows, dev=rows)
    loop = Loop(job)
    loop.fit()
    score = loop.network(loop.dev.load(np.arange(1)).views)[0].softmax(dim=1)[0, 1]
    assert 0.3 < score < 0.75  # unweighted, it would be 0.1


def test_a_left_over_capture_does_not_break_batch_normalisation(job_of):
    job = job_of(size=16, epochs=1, batch_size=2)
    _, progress, _ = fit(replace(job, train=job.train.head(7)))
    assert math.isfinite(progress.epochs[0].dev_loss)


def test_statistics_are_those_of_the_captures_as_scored(job_of, fp32):
    job = job_of(epochs=1)
    network, _, _ = fit(job)
    norm = next(m for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d))
    inputs = []
    norm.register_forward_pre_hook(lambda _, given: inputs.extend(given))
    network.eval()(CropLoader(job, job.train, CPU).load(np.arange(48)).views)
    torch.testing.assert_close(norm.running_mean, inputs[0].mean(dim=(0, 2, 3)))


def test_a_diverged_loss_is_an_error_that_names_the_mend(job_of):
    with raises("training_diverged", "learning_rate below 1e+30"):
        fit(job_of(learning_rate=1e30))


def test_the_seed_decides_everything(job_of):
    first, again = fit(job_of("a"))[0], fit(job_of("b"))[0]
    assert same_weights(first, again)
    job = job_of("c")
    reseeded = replace(job, settings=job.settings.model_copy(update={"seed": 1}))
    ours, theirs = (
        CropLoader(j, j.train, CPU).load(np.arange(2), 0).views[0] for j in (job, reseeded)
    )
    assert not torch.equal(ours, theirs)
    assert not same_weights(first, fit(reseeded)[0])


def test_augmentation_can_be_switched_off(job_of):
    job = job_of(augment=False)
    loop, seen = Loop(job), []
    loop.network.register_forward_pre_hook(lambda _, given: seen.extend(given[0][0]))
    loop.fit()
    crops = {job.crops(row)[0].tobytes() for row in pl.concat([job.train, job.dev]).to_dicts()}
    assert {view.numpy().tobytes() for view in seen} == crops


class Fetches(TorchFunctionMode):
    """Counts the calls that would make the host wait for a GPU."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        waiting = ("item", "tolist", "cpu", "numpy", "__float__", "__int__", "__bool__")
        self.count += getattr(function, "__name__", "") in waiting
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("model", ["timm:test_resnet", "timm:test_vit"])
def test_on_a_gpu_the_host_waits_only_when_it_looks_at_the_loss(job_of, fp32, model):
    def epoch(steps_between_loss_reads):
        loop = Loop(job_of(model=model, batch_size=4))
        loop.steps_between_loss_reads = steps_between_loss_reads
        with Fetches() as fetches:
            return loop.learn(Progress()), fetches.count

    (loss, fetches), (same_loss, few) = epoch(1), epoch(5)
    assert (fetches, few) == (12, 3)
    assert same_loss == pytest.approx(loss, rel=1e-6)


def test_a_whole_batch_reaches_another_device_and_is_augmented_there(job_of):
    job = job_of()
    [batch] = CropLoader(job, job.train, torch.device("meta")).stream([np.arange(6)], 0)
    assert {t.device.type for t in (*batch.views, batch.bona_fide, batch.weights)} == {"meta"}
    assert (batch.views[0].shape, batch.views[0].dtype) == ((6, 32, 32, 3), torch.uint8)


def test_enhanced_crops_are_read_from_the_cache(job_of):
    job = job_of(enhance="clahe")
    expected = [job.preparation.enhance(job.crops(row)[0], None) for row in job.train.to_dicts()]
    loaded = CropLoader(job, job.train, CPU).load(np.arange(48)).views[0]
    np.testing.assert_array_equal(loaded, expected)


def stop_after(saves, job, monkeypatch):
    """With a checkpoint at every step."""
    save, count = Checkpoints.save, iter(range(1, saves + 1))

    def save_then_stop(*arguments):
        save(*arguments)
        if next(count) == saves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop_module, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Checkpoints, "save", save_then_stop)
        fit(job)


@pytest.mark.parametrize("saves", [2, 3, 4, 5, 8])
def test_it_resumes_to_the_same_weights(job_of, monkeypatch, capsys, saves):
    def with_dropout(job):
        job.backbone.network.drop_rate = 0.3
        return job

    expected, expected_progress, _ = fit(with_dropout(job_of("whole")))
    stop_after(saves, with_dropout(job_of()), monkeypatch)
    resumed, progress, _ = fit(with_dropout(job_of()))
    assert f"Resuming after {saves // 4} of 2 epochs" in capsys.readouterr().err
    assert progress == expected_progress
    assert same_weights(resumed, expected)


def other_start(job):
    next(job.backbone.parameters()).data += 0.01
    return job


@pytest.mark.parametrize(
    "changed",
    [
        lambda job_of: job_of(learning_rate=0.001),
        lambda job_of: job_of(epochs=1),
        lambda job_of: job_of(enhance="clahe"),
        lambda job_of: other_start(job_of()),
        lambda job_of: replace(job := job_of(), dev=job.dev.head(15)),
        lambda job_of: replace(
            job := job_of(), train=job.train.with_columns(pl.col("label").reverse())
        ),
    ],
)
def test_a_stale_checkpoint_is_never_used(job_of, monkeypatch, capsys, changed):
    stop_after(4, job_of(), monkeypatch)
    fit(changed(job_of))
    printed = capsys.readouterr().err
    assert "starts again" in printed
    assert "Resuming" not in printed


def test_checkpoints_are_safetensors_and_a_damaged_one_is_named(job_of, monkeypatch):
    job = job_of()
    stop_after(5, job, monkeypatch)
    files = sorted(path for path in job.folder.joinpath("checkpoints").rglob("*") if path.is_file())
    assert [path.name for path in files] == ["epoch-1.safetensors", "last.safetensors"]
    for path in files:
        with safe_open(path, "pt") as file:
            assert "head.weight" in file.offset_keys()
    files[1].write_bytes(files[1].read_bytes()[:5000])
    with raises("bad_file", "last.safetensors"):
        fit(job_of())
