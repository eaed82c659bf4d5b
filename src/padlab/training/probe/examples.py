"""The training examples that each capture gives: itself, a tight crop, and simulated variants."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.random import Generator

from padlab.data.samples import Row, frame_of
from padlab.data.splitting.folds import site_column
from padlab.data.splitting.units import UNIT
from padlab.data.synthetic.conditions import in_poor_conditions
from padlab.data.synthetic.media import as_float_image, photographed, through_another_camera
from padlab.data.weights import capture_weights
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import CUT_SCALE, View, crop_view
from padlab.runtime.imaging.preparation import GraphInputs, view_input
from padlab.support.errors import listing
from padlab.support.version import padlab_version
from padlab.tables.columns import DIGEST, FOLD, FRAME, PROCESSED_AS
from padlab.tables.labels import BONA_FIDE, is_bona_fide
from padlab.training.cache import capture_key
from padlab.training.job import Job
from padlab.training.probe.simulation.attacks import (
    SIMULATED_ATTACKS,
    SimulatedAttack,
    simulated_attacks,
)
from padlab.training.probe.simulation.scene import Scene
from padlab.training.records import Record, short_digest

_MOST_VARIED_CAPTURES = 2000
"""About this many captures get variants, at most.

Variants teach the head what to ignore, and a larger data set needs no more of them for that.
"""
_FEWEST_ATTACKS_EACH = 3
_TIGHT_ATTACK_SHARE = 1 / 3
"""The share of bona fide captures that also give a tightly cropped simulated attack.

Not all do, because each variant costs a pass through the backbone.
"""
_WANTED_VARIED_ATTACKS = 400
_TIGHT_WEIGHT = 0.25
"""The weight of a tight crop of the face. It lacks the surroundings, which an attacker can hide."""
_SCENE_DETAIL = 1.5

_Change: TypeAlias = Callable[[Scene, Scene, Generator], Scene]
"""A function that makes a variant from a capture's scene and another person's scene."""


def _another_camera(own: Scene, _: Scene, rng: Generator) -> Scene:
    mirrored = own.mirrored()
    return mirrored.showing(through_another_camera(mirrored.image, rng))


def _poor_conditions(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(in_poor_conditions(own.image, own.face.width, rng))


@dataclass(frozen=True)
class Mix:
    """Which variants a head learns from, and how much they count."""

    changes: tuple[tuple[_Change, float], ...] = ((_another_camera, 1.0),)
    """The changes that keep a capture's class, each with its weight.

    Both classes get them, so the head cannot tell the class from a change.
    """
    changed_share: float = 0.5
    """The share of the captures that get those changes."""
    most_draws: int = 1
    """The most times that each change is drawn for a real attack, when real attacks are few."""
    simulated_weight: float = 1.0
    """The total weight of the attacks simulated from a capture, relative to the capture itself."""
    wanted_attacks: int = 1300
    """If bona fide captures are few, each gets more simulated attacks to approach this total."""


FROM_SCRATCH = Mix()
PADLAB_FACE = Mix(
    changes=((_another_camera, 1.0), (_poor_conditions, 0.5)),
    changed_share=1.0,
    most_draws=4,
    simulated_weight=0.05,
    wanted_attacks=0,
)
"""padlab-face has real attacks to learn from, so simulated ones get little weight.

With more weight, the head would learn what simulations look like.
"""


@dataclass(frozen=True)
class Example:
    inputs: Callable[[], GraphInputs]
    """Makes the graph's inputs. It is called only when the embedding is not in the cache."""
    key: bytes
    """A hash of the example's pixels or, for a simulated one, of all that decides them."""
    bona_fide: bool
    weight: float
    fold: int
    """The fold of the example's capture, or 0 if there are no folds."""


def pixels_key(digests: Iterable[bytes]) -> bytes:
    """Combine the hashes of an example's views into one key."""
    return short_digest(b"".join(digests))


def example_of(crops: Sequence[Record], bona_fide: bool, weight: float, fold: int) -> Example:
    """Return the example that shows a capture's cached crops as they are."""
    key = pixels_key(crop.digest for crop in crops)
    return Example(partial(_read, crops), key, bona_fide, weight, fold)


class Examples:
    """Makes a job's training examples. Each is cropped as the detector would crop a capture."""

    def __init__(self, job: Job, mix: Mix = FROM_SCRATCH) -> None:
        self._job, self._views, self._mix = job, job.preparation.views, mix
        self._enhancement = job.preparation.enhancement
        self._crops_tightly = job.settings.kind.has_surroundings and job.settings.roi == "auto"
        self._tight_views = [View(scale=CUT_SCALE, size=view.size) for view in self._views]
        wide = self._views[0]
        # A face is cropped from its scene again after simulation. Any other scene is used whole.
        self._scene_view = View(
            scale=wide.scale,
            size=round(_SCENE_DETAIL * wide.size),
            shape="square" if self._crops_tightly else wide.shape,
        )
        self._varied_share = min(1, _MOST_VARIED_CAPTURES / job.train.height) * job.recipe.augment
        live = int(is_bona_fide(job.train).sum())
        self.attacks = simulated_attacks(
            job.settings, job.unseen_attack_types, live_only=live == job.train.height
        )
        self._attacks_each = min(
            len(self.attacks), max(mix.wanted_attacks // live, _FEWEST_ATTACKS_EACH)
        )
        real_attacks = max(job.train.height - live, 1)
        self._attack_draws = min(mix.most_draws, max(_WANTED_VARIED_ATTACKS // real_attacks, 1))
        self.rows = _with_weights(job.train).with_columns(
            _varied=pl.Series(
                [
                    self._rng(row).random() < self._varied_share
                    for row in job.train.iter_rows(named=True)
                ]
            )
        )
        self._others = _other_people(self.rows.filter("_varied", label=BONA_FIDE))
        for (varied,), rows in self.rows.partition_by("_varied", as_dict=True).items():
            if views := self._tight_views * self._crops_tightly + [self._scene_view] * varied:
                job.cache.fill(rows, views)
        if self._crops_tightly:
            job.cache.enhance(self.rows, self._tight_views, self._enhancement)

    @property
    def attack_families(self) -> tuple[str, ...]:
        return tuple(sorted({attack.families[0] for attack in self.attacks}))

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences that tell the report's reader what was simulated."""
        job = self._job
        if not job.recipe.augment:
            return ()
        note = "The model was also trained on copies of the captures that simulate other cameras."
        if self.attacks:
            note += " Attacks were simulated from the bona fide captures too."
        note += " No simulated picture counts towards any error rate."
        if (unseen := job.unseen_attack_types) and job.settings.kind.always_simulates_attacks:
            note += f" No simulated attack resembles {listing(unseen)}, which is held out."
        return (note,)

    def of(self, row: Row) -> list[Example]:
        live, fold = row["label"] == BONA_FIDE, int(row[FOLD] or 0)

        def real(views: Sequence[View], weight: float) -> Example:
            crops = [self._job.cache.find(row, view, self._enhancement) for view in views]
            return example_of(crops, live, weight * row["_weight"], fold)

        def variant(
            change: _Change, seed: int, weight: float, *, attack: bool = False, tight: bool = False
        ) -> Example:
            other = self._others[capture_key(row)] if attack else row
            how = (padlab_version(), self._job.settings.seed, self._job.preparation)
            what = (change.__name__, seed, tight, row[PROCESSED_AS])
            recipe = repr((how, what, capture_key(row), capture_key(other)))
            make = partial(self._simulated, row, other, change, seed, tight)
            weight *= row["_weight"] / self._varied_share
            return Example(make, short_digest(recipe.encode()), live and not attack, weight, fold)

        def simulated(attack: SimulatedAttack, weight: float, *, tight: bool = False) -> Example:
            seed, weight = 3 + SIMULATED_ATTACKS.index(attack), weight * self._mix.simulated_weight
            return variant(attack.make, seed, weight, attack=True, tight=tight)

        examples = [real(self._views, 1)]
        if self._crops_tightly:
            examples.append(real(self._tight_views, _TIGHT_WEIGHT))
        if not row["_varied"]:
            return examples
        rng = self._rng(row, 1)
        if rng.random() < self._mix.changed_share:
            draws = 1 if live else self._attack_draws
            for number, (change, weight) in enumerate(self._mix.changes * draws):
                examples.append(variant(change, 2 + 100 * number, weight / draws))
        if live and self.attacks:
            drawn = [self.attacks[n] for n in rng.permutation(len(self.attacks)).tolist()]
            examples += [simulated(a, 1 / self._attacks_each) for a in drawn[: self._attacks_each]]
            if self._crops_tightly and rng.random() < _TIGHT_ATTACK_SHARE:
                examples.append(
                    simulated(drawn[0], _TIGHT_WEIGHT / _TIGHT_ATTACK_SHARE, tight=True)
                )
        return examples

    def _rng(self, row: Row, purpose: int = 0) -> Generator:
        """Return a generator seeded by the capture, so that its draws depend on no other row."""
        seeds = [self._job.settings.seed, int(row[DIGEST], 16), frame_of(row) or 0, purpose]
        return np.random.default_rng(seeds)

    def _simulated(
        self, row: Row, other: Row, change: _Change, seed: int, tight: bool
    ) -> GraphInputs:
        rng, own = self._rng(row, seed), self._scene(row)
        scene = change(own, own if other is row else self._scene(other), rng)
        picture, face = photographed(scene.image, rng), scene.face if self._crops_tightly else None
        crops = [
            crop_view(picture, face, view) for view in (self._tight_views if tight else self._views)
        ]
        return self._job.preparation.inputs(crops, row[PROCESSED_AS])

    def _scene(self, row: Row) -> Scene:
        """Return a row's scene. A picture with no box is treated as an already cropped face."""
        cache, view = self._job.cache, self._scene_view
        middle = Box(*(share * view.size for share in (0.1, 0.1, 0.8, 0.8)))
        return Scene(
            as_float_image(cache.find(row, view).read()), cache.box_in(row, view) or middle
        )


def _read(crops: Sequence[Record]) -> GraphInputs:
    return {view_input(position): crop.read()[None] for position, crop in enumerate(crops)}


def _with_weights(rows: pl.DataFrame) -> pl.DataFrame:
    """Weight each row by 1 / sqrt(n), where n counts the rows of its class at its site.

    This keeps a long recording from dominating the fit.
    """
    column = site_column(rows)
    rows = rows.with_columns(_site=pl.col(column) if column else pl.lit(""))
    return rows.with_columns(
        _weight=capture_weights(rows, 1 / pl.len().over("label", "_site").sqrt())
    )


def _other_people(live: pl.DataFrame) -> dict[str, Row]:
    """Pair each capture with a capture of another person at the same site, if there is one.

    Both come from the same fold, so that nothing leaks between folds.
    """
    others: dict[str, Row] = {}
    for pool in live.sort(DIGEST, FRAME).partition_by("_site", FOLD):
        rows = pool.to_dicts()
        for position, row in enumerate(rows):
            later = rows[position + 1 :] + rows[: position + 1]
            others[capture_key(row)] = next((r for r in later if r[UNIT] != row[UNIT]), later[0])
    return others
