"""Write a labelled set of generated finger photos, with its manifest."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from padlab.data.synthetic.cameras import CAMERAS
from padlab.data.synthetic.recapture import RECAPTURES, STRENGTHS
from padlab.data.synthetic.scene import draw_scene
from padlab.data.synthetic.skin import SKIN_TONES, draw_finger
from padlab.support.errors import PadlabError
from padlab.support.files import write_file
from padlab.support.progress import track
from padlab.tables.columns import BOX_COLUMNS
from padlab.tables.write import write_table

_SHOTS = tuple(product(("indoor", "outdoor"), (None, None, "print", "screen")))
"""Every subject gives these shots on each camera, so no attribute predicts the class."""


def write_finger_set(
    folder: Path,
    *,
    subjects: int,
    cameras: int = 3,
    every_camera: bool = True,
    seed: int = 0,
    size: int = 384,
) -> Path:
    """Write eight square photos per subject and camera, half of them attacks, and the manifest.

    Without `every_camera`, each subject uses one camera. The manifest is written last.
    """
    if subjects < 1 or not 1 <= cameras <= len(CAMERAS) or size < 32 or seed < 0:
        raise PadlabError(
            f"A generated set needs at least one subject, 1 to {len(CAMERAS)} cameras, "
            "photos of at least 32 pixels and a seed of 0 or more.",
            "bad_option",
        )
    manifest = folder / "manifest.csv"
    manifest.unlink(missing_ok=True)
    rows: list[dict[str, str | None]] = []
    for subject in track(range(subjects), "Generating synthetic subjects", subjects):
        used = range(cameras) if every_camera else [subject % cameras]
        # Skin tones cycle within each camera, so that the camera does not predict the tone.
        turn = subject if every_camera else subject // cameras + subject % cameras
        tone = list(SKIN_TONES)[turn % len(SKIN_TONES)]
        rows += _write_subject(folder, subject, tone, list(used), seed, size)
    write_table(pl.DataFrame(rows), manifest)
    return manifest


def _write_subject(
    folder: Path, subject: int, tone: str, cameras: list[int], seed: int, size: int
) -> Iterator[dict[str, str | None]]:
    finger = draw_finger(np.random.default_rng([seed, subject]), tone)
    for camera, (shot, (lighting, attack)) in product(cameras, enumerate(_SHOTS, start=1)):
        rng = np.random.default_rng([seed, subject, camera, shot])
        scene, box = draw_scene(rng, finger, size, lighting)
        if attack:
            scene = RECAPTURES[attack](rng, scene, rng.uniform(*STRENGTHS))
        name, device = f"s{subject + 1:03}", f"camera-{camera + 1}"
        path = f"{device}/{name}/{shot}-{attack or 'live'}.jpg"
        write_file(folder / path, CAMERAS[camera].photograph(rng, scene))
        yield {
            "path": path,
            "label": "attack" if attack else "bona_fide",
            "attack_type": attack,
            "subject": name,
            "device": device,
            "skin_tone": tone,
            "lighting": lighting,
            **{column: f"{value:.1f}" for column, value in zip(BOX_COLUMNS, box, strict=True)},
            "synthetic": "yes",
        }
