"""Small generated captures, and the command line as a user meets it."""

import contextlib
import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from padlab.cli.app import main
from padlab.data.sources import load_samples
from padlab.runs.settings import RunSettings
from padlab.support.advice import code_of
from padlab.support.errors import PadlabError

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real test data is not here")

TINY = (
    *("--model", "timm:test_resnet", "--random-weights", "--size", "32", "--roi", "none"),
    *("--epochs", "6", "--batch-size", "8", "--learning-rate", "0.003", "--precision", "fp32"),
)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def padlab(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main([str(argument) for argument in arguments])
    return Outcome(stop.value.code, out.getvalue(), err.getvalue())


def succeed(*arguments):
    outcome = padlab(*arguments)
    assert outcome.code == 0, outcome.err
    return outcome


def refusal(*arguments, code=None):
    """The one message of a command that must exit 2, with this error code if one is given."""
    outcome = padlab(*arguments)
    assert outcome.code == 2, outcome.out + outcome.err
    [found] = re.findall(r"Error \[(\w+)\]:", outcome.err)
    assert found == (code or found), outcome.err
    return outcome.err


def raises(code, naming=None):
    """Expect a PadlabError with this code, whose message has the name or value `naming`."""
    match = naming and re.escape(str(naming))
    return pytest.raises(PadlabError, match=match, check=lambda error: error.code == code)


def warned(warnings, code):
    """The one warning that has this code."""
    found = [warning for warning in warnings if code_of(warning) == code]
    assert len(found) == 1, {warning: code_of(warning) for warning in warnings}
    return found[0]


def picture(rng, attack, size=48):
    """Noise that is warm if bona fide, and cold and striped if an attack."""
    pixels = rng.normal((90, 110, 170) if attack else (170, 110, 90), 20, (size, size, 3))
    pixels[::4] -= 40 * attack
    return pixels.clip(0, 255).astype(np.uint8)


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_captures(folder, subjects=10, devices=("a", "b"), seed=0):
    """Every subject on every device, as class folders. Returns the manifest."""
    rng = np.random.default_rng(seed)
    rows = []
    for subject in range(subjects):
        for device in devices:
            for number, kind in enumerate(("live", "live", "print", "replay")):
                path = f"{device}/{subject:03}/{kind}/{number}.png"
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture(rng, kind != "live")).save(folder / path)
                rows.append(
                    {
                        "path": path,
                        "label": "bona_fide" if kind == "live" else "attack",
                        "attack_type": "" if kind == "live" else kind,
                        "subject": f"{subject:03}",
                        "device": device,
                        "tone": ("dark", "light")[subject % 2],
                    }
                )
    return write_rows(folder / "manifest.csv", rows)


def tiny(*changes):
    """TINY, with these options in place of its own."""
    kept, dropping = [], False
    for word in TINY:
        dropping = word in changes if word.startswith("--") else dropping
        kept += [] if dropping else [word]
    return (*kept, *changes)


def job_for(manifest, out, cache, **settings):
    """What a run would give its trainer."""
    from padlab.runs.run_setup import set_up_run
    from padlab.runs.train import build_backbone, make_job

    setup = set_up_run(RunSettings(**settings), load_samples(manifest))
    return make_job(setup, build_backbone(setup), out, cache)[1]
