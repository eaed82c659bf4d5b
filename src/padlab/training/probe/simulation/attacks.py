"""Simulated attacks, each made from a live face and another person's scene."""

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
from padlab.training.probe.simulation.scene import Scene, held_up, laid_over, shifted
from padlab.training.settings import TrainingSettings

_WORDS = {
    "print": ("print", "paper", "photo", "cut"),
    "replay": ("replay", "screen", "video", "display", "phone", "tablet", "monitor"),
    "mask": ("mask", "silicone", "latex", "resin", "mannequin"),
}


def families_of(attack_type: str) -> set[str]:
    """The simulated families that a user's type may belong to: all, if its name does not say."""
    name = attack_type.casefold()
    named = {family for family, words in _WORDS.items() if any(word in name for word in words)}
    return named or set(_WORDS)


def close_print(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(recaptured(own.light, in_ink, rng))


def close_screen(own: Scene, _: Scene, rng: Generator) -> Scene:
    return own.showing(recaptured(own.light, on_screen, rng))


def held_print(own: Scene, _: Scene, rng: Generator) -> Scene:
    photo = own.portrait(rng)
    margin = round(rng.uniform(0.03, 0.15) * photo.side) if rng.random() < 0.5 else 0
    sheet = Scene(on_a_sheet(photo.light, margin, rng), shifted(photo.face, margin, margin))
    cover = np.ones_like(sheet.light[..., :1])
    return held_up(sheet, cover, own.as_background(rng), rng.uniform(0.6, 0.95), rng)


def held_phone(own: Scene, other: Scene, rng: Generator) -> Scene:
    photo = own.portrait(rng)
    shown = on_screen(blurred(photo.light, rng.uniform(0.0012, 0.005) * own.side), rng)
    bezel = 1 + round(rng.uniform(0.02, 0.06) * photo.side)
    bars = bezel + round(rng.uniform(0, 0.25) * photo.side)
    body = np.pad(
        shown, ((bars, bars), (bezel, bezel), (0, 0)), constant_values=rng.uniform(0.02, 0.15)
    )
    inner = np.zeros(body.shape[:2], np.uint8)
    inner[2 * bezel : -2 * bezel, 2 * bezel : -2 * bezel] = 1
    rounded = cv2.distanceTransform(1 - inner, cv2.DIST_L2, 3) <= 2 * bezel
    phone, cover = (
        Scene(body, shifted(photo.face, bezel, bars)),
        rounded[..., None].astype(np.float32),
    )
    return held_up(phone, cover, other.as_background(rng), rng.uniform(0.8, 1.2), rng)


def cut_out(own: Scene, other: Scene, rng: Generator) -> Scene:
    """A printed head, mostly with its shoulders, in front of someone else."""
    cover = own.oval(rng.uniform(1.1, 1.36), rng.uniform(1.28, 1.48), down=-0.1)
    if rng.random() < 0.7:
        cover = np.maximum(cover, own.oval(rng.uniform(1.4, 2.8), 1.3, down=1.1))
        cover[round(own.centre[1] + own.face.height * rng.uniform(0.7, 1.1)) :] = 0
    return own.showing(laid_over(in_ink(own.light, rng), cover, own.aligned(other, rng), rng))


def paper_mask(own: Scene, other: Scene, rng: Generator) -> Scene:
    """Someone else's face as a flat oval, at times with holes for the eyes."""
    face = recaptured(own.aligned(other, rng), in_ink, rng)
    size = rng.uniform(0.96, 1.2)
    cover = own.oval(size, size) * (1 - _eye_holes(own, rng) * (rng.random() < 0.4))
    return own.showing(laid_over(face, cover, own.light, rng))


def moulded_mask(own: Scene, other: Scene, rng: Generator) -> Scene:
    """A face a little out of shape, smooth, even in tone and glossy, around the wearer's eyes."""
    face, width = own.aligned(other, rng) if rng.random() < 0.5 else own.light, own.face.width
    bends = rng.normal(0, 0.022 * width, (12, 12, 2)).astype(np.float32)
    places = np.dstack(np.meshgrid(*[np.arange(own.side, dtype=np.float32)] * 2))
    places += cv2.resize(bends, (own.side, own.side), interpolation=cv2.INTER_CUBIC)
    across, down = cv2.split(places)
    face = cv2.remap(face, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    for _ in range(2):
        face = cv2.bilateralFilter(face, 9, rng.uniform(0.08, 0.18), width / 30)
    size = rng.uniform(1, 1.2)
    cover = own.oval(size, size, soft=rng.uniform(0.008, 0.04))

    def mean(light: FloatImage) -> FloatImage:
        return np.asarray((light * cover).sum(axis=(0, 1)) / (cover.sum() + 1e-3) + 1e-3)

    tone, shading = mean(own.light) * tint(rng, 0.07), face.mean(axis=2, keepdims=True)
    face, shading = face * tone / mean(face), shading / mean(shading)
    face += rng.uniform(0.3, 0.9) * (shading * tone - face)
    face += rng.uniform(0, 0.8) * (shading - blurred(shading, width / 12)).clip(0)
    holes = _eye_holes(own, rng)
    face += holes * (own.light - face)
    face *= 1 - rng.uniform(0.2, 0.6) * blurred(holes, width / 40)
    return own.showing(own.light + cover * (face - own.light))


def _eye_holes(scene: Scene, rng: Generator) -> FloatImage:
    width, height = rng.uniform(0.18, 0.26), rng.uniform(0.07, 0.12)
    return np.maximum(*(scene.oval(width, height, across, -0.1, 0.008) for across in (-0.22, 0.22)))


@dataclass(frozen=True)
class SimulatedAttack:
    make: Callable[[Scene, Scene, Generator], Scene]
    families: tuple[str, ...]
    """What it teaches, the nearest first."""
    needs_face_box: bool = False


SIMULATED_ATTACKS = (
    SimulatedAttack(close_print, ("print",)),
    SimulatedAttack(close_screen, ("replay",)),
    SimulatedAttack(held_print, ("print",)),
    SimulatedAttack(held_phone, ("replay",)),
    SimulatedAttack(cut_out, ("print", "mask"), needs_face_box=True),
    SimulatedAttack(paper_mask, ("mask", "print"), needs_face_box=True),
    SimulatedAttack(moulded_mask, ("mask",), needs_face_box=True),
)


def simulated_attacks(settings: TrainingSettings, unseen: Collection[str]) -> list[SimulatedAttack]:
    """Those that suit the run, and that resemble none of the attack types that must stay unseen."""
    if not settings.kind.has_simulated_attacks or settings.augment is False:
        return []
    barred = {family for attack_type in unseen for family in families_of(attack_type)}
    return [
        attack
        for attack in SIMULATED_ATTACKS
        if barred.isdisjoint(attack.families)
        and (settings.roi == "auto" or not attack.needs_face_box)
    ]
