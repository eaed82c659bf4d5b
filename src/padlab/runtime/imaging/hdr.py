"""Tone-mapping HDR videos and photos for a standard display. Many phones record HDR by default.

The curves come from ITU-R BT.2100. Reference white, which BT.2408 puts at 203 cd/m², becomes the
display's white.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.colour import BT709, BT2020, has_wide_gamut, to_bt709

PQ, HLG = 16, 18
"""The numbers that ITU-T H.273 gives the two HDR transfer functions."""

_WHITE, _HLG_PEAK, _HLG_GAMMA, _DISPLAY_GAMMA = 203, 1000, 1.2, 2.4
_KNEE = 0.6
"""Light above this share of white is compressed rather than clipped.

Skin is often lit beyond white.
"""
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_ROWS_AT_ONCE = 64
"""A whole photo in floating point would take more than a gigabyte."""


def tone_mapped(
    signal: NDArray[np.uint16], transfer: int, primaries: int = BT2020
) -> NDArray[np.uint8]:
    """Convert 16-bit HDR RGB to 8 bits. Primaries that are not stated are taken as BT.2020's."""
    known = primaries if primaries == BT709 or has_wide_gamut(primaries) else BT2020
    strips = (signal[top : top + _ROWS_AT_ONCE] for top in range(0, len(signal), _ROWS_AT_ONCE))
    return np.concatenate([_mapped_strip(strip, transfer, known) for strip in strips])


def _mapped_strip(signal: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    light = _light_of_signal(transfer)[signal]
    if transfer == HLG:
        light *= (light @ _LUMINANCE.T) ** (_HLG_GAMMA - 1)
        light *= _HLG_PEAK / _WHITE
    light = np.maximum(light @ to_bt709(primaries).T, 0)
    beyond = np.maximum(light - _KNEE, 0)
    light = np.minimum(light, _KNEE) + beyond / (1 + beyond / (1 - _KNEE))
    return np.asarray(np.rint(255 * light ** (1 / _DISPLAY_GAMMA)), np.uint8)


@functools.cache
def _light_of_signal(transfer: int) -> NDArray[np.float32]:
    """Return a look-up table from each 16-bit signal value to linear light.

    For PQ, that is display light as a share of white. For HLG, it is scene light from 0 to 1.
    """
    signal = np.linspace(0, 1, 2**16)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    light: NDArray[np.float32] = (10_000 / _WHITE * ratio ** (16384 / 2610)).astype(np.float32)
    return light
