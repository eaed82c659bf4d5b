"""Simulated attacks, each made from a live face or finger and another person's scene."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.media import (
    FloatImage,
    blurred,
    in_ink,
    on_a_sheet,
    on_screen,
    recaptured,
    tint,
)
from padlab.data.synthetic.recapture import STRENGTHS, displayed, printed
from padlab.training.probe.simulation.scene import Scene, held_up, laid_over, shifted
from padlab.training.settings import TrainingSettings

_WORDS = {
    "print": ("print", "paper", "photo", "cut"),
    "replay": ("replay", "screen", "video", "display", "phone", "tablet", "monitor"),
    "mask": ("mask", "silicone", "latex", "resin", "mannequin"),
}


def families_of(attack_type: str) -> set[str]:
    """Return the families of simulated attacks that a user's attack type may belong to.

    If its name has no known word, it may belong to any of them.
    """
    name = attack_type.casefold()
    named = {family for family, words in _WORDS.items() if any(word in name for word in words)}
    return named or set(_WORDS)


def close_print(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(recaptured(own.image, in_ink, rng))


def close_screen(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(recaptured(own.image, on_screen, rng))


def magnified_print(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(printed(rng, own.image, rng.uniform(*STRENGTHS)))


def magnified_screen(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(displayed(rng, own.image, rng.uniform(*STRENGTHS)))


def held_print(own: Scene, _: Scene, rng: Generator) -> Scene:
    photo = own.portrait(rng)
    margin = round(rng.uniform(0.03, 0.15) * photo.side) if rng.random() < 0.5 else 0
    sheet = Scene(on_a_sheet(photo.image, margin, rng), shifted(photo.face, margin, margin))
    alpha = np.ones_like(sheet.image[..., :1])
    return held_up(sheet, alpha, own.as_background(rng), rng.uniform(0.6, 0.95), rng)


def held_phone(own: Scene, other: Scene, rng: Generator) -> Scene:
    photo = own.portrait(rng)
    shown = on_screen(blurred(photo.image, rng.uniform(0.0012, 0.005) * own.side), rng)
    bezel = 1 + round(rng.uniform(0.02, 0.06) * photo.side)
    bars = bezel + round(rng.uniform(0, 0.25) * photo.side)
    body = np.pad(
        shown, ((bars, bars), (bezel, bezel), (0, 0)), constant_values=rng.uniform(0.02, 0.15)
    )
    inner = np.zeros(body.shape[:2], np.uint8)
    inner[2 * bezel : -2 * bezel, 2 * bezel : -2 * bezel] = 1
    rounded = cv2.distanceTransform(1 - inner, cv2.DIST_L2, 3) <= 2 * bezel
    phone, alpha = (
        Scene(body, shifted(photo.face, bezel, bars)),
        rounded[..., None].astype(np.float32),
    )
    return held_up(phone, alpha, other.as_background(rng), rng.uniform(0.8, 1.2), rng)


def cut_out(own: Scene, other: Scene, rng: Generator) -> Scene:
    """Simulate a printed head, usually with its shoulders, held in front of someone else."""
    alpha = own.oval(rng.uniform(1.1, 1.36), rng.uniform(1.28, 1.48), down=-0.1)
    if rng.random() < 0.7:
        alpha = np.maximum(alpha, own.oval(rng.uniform(1.4, 2.8), 1.3, down=1.1))
        alpha[round(own.centre[1] + own.face.height * rng.uniform(0.7, 1.1)) :] = 0
    return own.showing(laid_over(in_ink(own.image, rng), alpha, own.aligned(other, rng), rng))


def paper_mask(own: Scene, other: Scene, rng: Generator) -> Scene:
    """Simulate someone else's face worn as a flat oval, sometimes with holes for the eyes."""
    face = recaptured(own.aligned(other, rng), in_ink, rng)
    size = rng.uniform(0.96, 1.2)
    alpha = own.oval(size, size) * (1 - _eye_holes(own, rng) * (rng.random() < 0.4))
    return own.showing(laid_over(face, alpha, own.image, rng))


def moulded_mask(own: Scene, other: Scene, rng: Generator) -> Scene:
    """Simulate a 3D mask: slightly misshapen, smooth, even in tone and glossy, with eye holes."""
    face, width = own.aligned(other, rng) if rng.random() < 0.5 else own.image, own.face.width
    bends = rng.normal(0, 0.022 * width, (12, 12, 2)).astype(np.float32)
    places = np.dstack(np.meshgrid(*[np.arange(own.side, dtype=np.float32)] * 2))
    places += cv2.resize(bends, (own.side, own.side), interpolation=cv2.INTER_CUBIC)
    across, down = cv2.split(places)
    face = cv2.remap(face, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    for _ in range(2):
        face = cv2.bilateralFilter(face, 9, rng.uniform(0.08, 0.18), width / 30)
    size = rng.uniform(1, 1.2)
    alpha = own.oval(size, size, soft=rng.uniform(0.008, 0.04))

    def mean(image: FloatImage) -> FloatImage:
        return np.asarray((image * alpha).sum(axis=(0, 1)) / (alpha.sum() + 1e-3) + 1e-3)

    tone, shading = mean(own.image) * tint(rng, 0.07), face.mean(axis=2, keepdims=True)
    face, shading = face * tone / mean(face), shading / mean(shading)
    face += rng.uniform(0.3, 0.9) * (shading * tone - face)
    face += rng.uniform(0, 0.8) * (shading - blurred(shading, width / 12)).clip(0)
    holes = _eye_holes(own, rng)
    face += holes * (own.image - face)
    face *= 1 - rng.uniform(0.2, 0.6) * blurred(holes, width / 40)
    return own.showing(own.image + alpha * (face - own.image))


def _eye_holes(scene: Scene, rng: Generator) -> FloatImage:
    width, height = rng.uniform(0.18, 0.26), rng.uniform(0.07, 0.12)
    return np.maximum(*(scene.oval(width, height, across, -0.1, 0.008) for across in (-0.22, 0.22)))


@dataclass(frozen=True)
class SimulatedAttack:
    make: Callable[[Scene, Scene, Generator], Scene]
    families: tuple[str, ...]
    """The attack families that it resembles, the closest first."""
    needs_face_box: bool = False
    modalities: tuple[str, ...] = ("face",)


SIMULATED_ATTACKS = (
    SimulatedAttack(close_print, ("print",), modalities=("face", "finger")),
    SimulatedAttack(close_screen, ("replay",), modalities=("face", "finger")),
    SimulatedAttack(held_print, ("print",)),
    SimulatedAttack(held_phone, ("replay",)),
    SimulatedAttack(cut_out, ("print", "mask"), needs_face_box=True),
    SimulatedAttack(paper_mask, ("mask", "print"), needs_face_box=True),
    SimulatedAttack(moulded_mask, ("mask",), needs_face_box=True),
    SimulatedAttack(magnified_print, ("print",), modalities=("finger",)),
    SimulatedAttack(magnified_screen, ("replay",), modalities=("finger",)),
)


def simulated_attacks(
    settings: TrainingSettings, unseen: Collection[str], *, live_only: bool = False
) -> list[SimulatedAttack]:
    """Return the simulated attacks that suit the run and resemble no held-out attack type."""
    if not (live_only or settings.kind.always_simulates_attacks) or settings.augment is False:
        return []
    barred = {family for attack_type in unseen for family in families_of(attack_type)}
    return [
        attack
        for attack in SIMULATED_ATTACKS
        if settings.modality in attack.modalities
        and barred.isdisjoint(attack.families)
        and (settings.roi == "auto" or not attack.needs_face_box)
    ]
