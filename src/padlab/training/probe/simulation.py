"""Simulated variants of a crop: through another camera, and recaptured from a print or screen."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.imaging.crops import resize
from padlab.imaging.decode import Pixels

_Light: TypeAlias = NDArray[Any]
"""Floats, from 0 for black to 1 for white."""


def through_another_camera(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Mirrored, with another exposure, white balance, gamma, sharpness, noise and compression."""
    gains = np.exp(rng.normal(0, 0.06, 3) + rng.uniform(-0.4, 0.25))
    light = (crop[:, ::-1] / 255 * gains).clip(0, 1) ** np.exp(rng.uniform(-0.3, 0.3))
    light += rng.uniform(-0.7, 0.7) * (light - cv2.GaussianBlur(light, (0, 0), 1))
    light += rng.normal(0, rng.uniform(0, 0.012), light.shape)
    return _compressed(light, rng.uniform(80, 100))


def narrowed(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """A face cut to its box's proportions and stretched square, as ready-cropped captures are."""
    margin = round(rng.uniform(0.05, 0.15) * len(crop))
    return resize(crop[:, margin : len(crop) - margin], len(crop))


def recaptured(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """On a screen or a print whose edges are out of view: soft, off in tone, and with a glare."""
    side = len(crop)
    light = cv2.GaussianBlur(crop / 255, (0, 0), rng.uniform(0.3, 1.1) * side / 112)
    down, across = np.mgrid[:side, :side] / side
    light = _on_screen(light, down, across, rng) if rng.random() < 0.5 else _in_ink(light, rng)
    distance = (across - rng.random()) ** 2 + (down - rng.random()) ** 2
    glare = rng.uniform(0, 0.3) * np.exp(-distance / rng.uniform(0.03, 0.3))
    return _compressed(light + glare[..., None], rng.uniform(75, 98))


def as_held_print(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """The middle of a wide crop, on a tilted sheet in front of a shifted copy of its scene."""
    side = len(crop)
    height = rng.uniform(0.55, 0.85) * side
    rows, columns = round(height), round(min(height * rng.uniform(0.7, 1.2), 0.9 * side))
    top, left = (side - rows) // 2, (side - columns) // 2
    sheet = _as_sheet(crop[top : top + rows, left : left + columns] / 255, rng)

    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sheet.shape[1::-1]
    held = corners - corners[2] / 2 + side / 2 + rng.normal(0, 0.025 * side, (4, 2))
    tilt = cv2.getPerspectiveTransform(corners.astype(np.float32), held.astype(np.float32))
    with_cover = np.dstack([sheet, np.ones(sheet.shape[:2])])
    tilted = cv2.warpPerspective(with_cover, tilt, (side, side), flags=cv2.INTER_CUBIC)

    zoom, shift = rng.uniform(0.8, 1.1), rng.uniform(-0.1, 0.1, 2) * side
    mirror = np.array([[-zoom, 0, (1 + zoom) * side / 2], [0, zoom, (1 - zoom) * side / 2]])
    mirror[:, 2] += shift
    scene = cv2.warpAffine(crop, mirror, (side, side), borderMode=cv2.BORDER_REFLECT) / 255
    return _pixels(tilted[..., :3] + (1 - tilted[..., 3:]) * scene)


def _on_screen(light: _Light, down: _Light, across: _Light, rng: np.random.Generator) -> _Light:
    """Brighter, bluer and harder than the scene, under curved moiré fringes."""
    vivid = _saturated(light, rng.uniform(0.9, 1.6)).clip(0, 1) ** rng.uniform(0.9, 1.6)
    gains = rng.uniform(1, 1.6) * np.exp(rng.normal((-0.04, 0, 0.08), 0.07))
    angle, bend = rng.uniform(0, np.pi), rng.normal(0, 0.2)
    along = across * np.cos(angle) + down * np.sin(angle) + bend * (across - 0.5) ** 2
    phase = 2 * np.pi * rng.uniform(10, 45) * along[..., None] + rng.uniform(0, 2) * np.arange(3)
    return np.asarray(vivid * gains * (1 + rng.uniform(0, 0.06) * np.sin(phase)))


def _in_ink(light: _Light, rng: np.random.Generator) -> _Light:
    """Paler and flatter than the scene, with the paper's grain."""
    ink = _saturated(light, rng.uniform(0.5, 1.1)).clip(0, 1) ** rng.uniform(0.8, 1.4)
    black, white = rng.uniform(0.05, 0.22), rng.uniform(0.75, 0.95)
    toned = (black + (white - black) * ink) * np.exp(rng.normal(0, 0.05, 3))
    grain = cv2.GaussianBlur(rng.normal(0, rng.uniform(0.01, 0.05), ink.shape[:2]), (0, 0), 0.6)
    return np.asarray(toned + grain[..., None])


def _as_sheet(photo: _Light, rng: np.random.Generator) -> _Light:
    """Ink has less contrast and colour than a scene. Half of the sheets have a margin."""
    ink = _saturated(photo, rng.uniform(0.6, 1))
    margin = round(rng.uniform(0.03, 0.15) * len(photo)) if rng.random() < 0.5 else 0
    sheet = np.pad(ink, ((margin, margin), (margin, margin), (0, 0)), constant_values=1)
    black, white = rng.uniform(0.03, 0.15), rng.uniform(0.7, 0.95)
    return np.asarray((black + (white - black) * sheet) * np.exp(rng.normal(0, 0.03, 3)))


def _saturated(light: _Light, factor: float) -> _Light:
    grey = light.mean(axis=2, keepdims=True)
    return np.asarray(grey + factor * (light - grey))


def _compressed(light: _Light, quality: float) -> Pixels:
    settings = (cv2.IMWRITE_JPEG_QUALITY, int(quality))
    encoded = cv2.imencode(".jpg", _pixels(light[..., ::-1]), settings)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy()


def _pixels(light: _Light) -> Pixels:
    return np.asarray((255 * light).round().clip(0, 255), np.uint8)
