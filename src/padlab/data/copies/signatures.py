"""Compute a compact signature of each picture, and compare signatures.

The signature is taken from a grey thumbnail minus a blurred copy of it. Its lowest DCT coefficients
find candidate matches. Two bits for each pixel then confirm a match: whether the pixel is lighter
than its surroundings, and whether it is clear, meaning that it differs from them by more than
noise.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

SIDE = 64
"""The side of a thumbnail in pixels. At 32, two people in the same pose look like copies."""

_FREQUENCIES = 11
SIGNATURE = np.dtype(
    [
        ("layout", np.uint8, (64,)),  # This holds the mean grey level of each block.
        ("coarse", np.float16, (_FREQUENCIES, _FREQUENCIES)),
        # The "lighter" and "clear" bits each take one 64-bit word per block of 8 × 8 pixels.
        ("bits", np.uint64, (2, 8, 8)),
    ]
)
Signatures: TypeAlias = NDArray[np.void]
"""A signature of all zeros stands for a blank or unreadable picture, and matches nothing."""

_BLUR = gaussian_filter1d(np.eye(SIDE, dtype=np.float32), 1.5, axis=0)
_BLOCK_MEANS = np.eye(8, dtype=np.float32).repeat(8, axis=1) / 8
_COSINES = dct(np.eye(SIDE, dtype=np.float32), norm="ortho", axis=0)[1 : _FREQUENCIES + 1]
_CLEAR_GREY_LEVELS = (1.5, 4.0)  # A dark or blurred picture gets the lower limit.
_FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_ODD = np.arange(1, _FREQUENCIES + 1) % 2
_FLIP_SIGNS = np.array([np.outer(y**_ODD, x**_ODD).ravel() for y, x in _FLIPS], np.float32).T

_LEAST_CORRELATION = 0.8
_LEAST_CLEAR_PIXELS = 150
_MOST_CHANGED = 0.04
_MOST_CHANGED_IN_A_WINDOW = 0.1
# This many agreeing pixels are added to each window, so that noise in a plain one decides nothing.
_WINDOW_PRIOR = 32

_LEAST_CLEAR_IN_A_BLOCK = 12
_MOST_CHANGED_IN_A_BLOCK = 0.06
_LEAST_STILL_BLOCKS = 12


def signatures_of(thumbnails: NDArray[np.uint8]) -> Signatures:
    grey = thumbnails.astype(np.float32)
    detail = grey - _BLUR @ grey @ _BLUR.T
    # Bars, borders and stripes run across the whole picture, and unrelated pictures share them.
    detail -= _medians(detail)[:, :, None] + _medians(detail.swapaxes(1, 2))[:, None, :]
    size = abs(detail)
    clear = size > size.mean(axis=(1, 2), keepdims=True).clip(*_CLEAR_GREY_LEVELS)
    coarse = _COSINES @ detail @ _COSINES.T
    made = np.zeros(len(grey), SIGNATURE)
    made["layout"] = (_BLOCK_MEANS @ grey @ _BLOCK_MEANS.T).reshape(-1, 64).round()
    made["coarse"] = coarse / np.linalg.norm(coarse, axis=(1, 2), keepdims=True).clip(1e-6)
    made["bits"] = _packed(np.stack([detail > 0, clear], axis=1))
    return made


def has_detail(signatures: Signatures) -> NDArray[np.bool_]:
    clear: NDArray[np.int64] = np.bitwise_count(signatures["bits"][:, 1]).sum(axis=(1, 2))
    return clear >= _LEAST_CLEAR_PIXELS


def search_keys(coarse: NDArray[np.float16]) -> NDArray[np.float32]:
    """Return points that lie close for similar pictures, even if those are mirrored or turned."""
    sizes, (rows, columns) = abs(coarse), np.triu_indices(_FREQUENCIES)
    return np.add(sizes[:, rows, columns], sizes[:, columns, rows], dtype=np.float32, order="C")


def are_copies(ones: Signatures, others: Signatures) -> NDArray[np.bool_]:
    """Tell for each pair whether all parts match, after undoing mirroring and quarter turns."""
    one, other = (side["coarse"].astype(np.float32) for side in (ones, others))
    products = np.stack([one * other, one * other.swapaxes(1, 2)], axis=1)
    correlations = (products.reshape(-1, _FREQUENCIES**2) @ _FLIP_SIGNS).reshape(-1, 8)
    alike = correlations.max(axis=1) >= _LEAST_CORRELATION
    turned = _turned(others["bits"][alike], correlations[alike].argmax(axis=1))
    clear, changed = _compared(ones["bits"][alike], turned)
    # Two people against one background differ in one place only, so the worst window decides.
    worst = (_windows(changed) / (_windows(clear) + _WINDOW_PRIOR)).max(axis=(1, 2))
    overall = changed.sum(axis=(1, 2)) / clear.sum(axis=(1, 2))
    copies = np.zeros(len(ones), bool)
    copies[alike] = (worst <= _MOST_CHANGED_IN_A_WINDOW) & (overall <= _MOST_CHANGED)
    return copies


def share_a_scene(ones: Signatures, others: Signatures) -> NDArray[np.bool_]:
    """Tell for each pair whether much of the detail stays in place, whatever else moves."""
    clear, changed = _compared(ones["bits"], others["bits"])
    still = (clear >= _LEAST_CLEAR_IN_A_BLOCK) & (changed <= _MOST_CHANGED_IN_A_BLOCK * clear)
    blocks: NDArray[np.int64] = still.sum(axis=(1, 2))
    return blocks >= _LEAST_STILL_BLOCKS


def _medians(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the median of each pixel row. Sorting is several times faster than np.median here."""
    ordered = np.sort(pictures, axis=2)
    return (ordered[:, :, SIDE // 2 - 1] + ordered[:, :, SIDE // 2]) / 2


def _packed(pixels: NDArray[np.bool_] | NDArray[np.uint8]) -> NDArray[np.uint64]:
    blocks = np.packbits(pixels).reshape(-1, 2, 8, 8, 8).swapaxes(3, 4)
    return np.ascontiguousarray(blocks).view(np.uint64)[..., 0]


def _turned(bits: NDArray[np.uint64], turns: NDArray[np.intp]) -> NDArray[np.uint64]:
    """Flip or turn the bits in place. Turns 0 to 3 are flips, and 4 to 7 transpose first."""
    for turn in np.unique(turns[turns > 0]):
        blocks = bits[turns == turn].view(np.uint8).reshape(-1, 2, 8, 8, 8).swapaxes(3, 4)
        pixels = np.unpackbits(blocks).reshape(-1, 2, SIDE, SIDE)
        pixels = pixels.swapaxes(2, 3) if turn >= 4 else pixels
        y, x = _FLIPS[turn % 4]
        bits[turns == turn] = _packed(pixels[:, :, ::y, ::x])
    return bits


def _compared(
    ones: NDArray[np.uint64], others: NDArray[np.uint64]
) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """Count, per block, the pixels that are clear in either picture, and those that disagree."""
    clear = ones[:, 1] | others[:, 1]
    changed = clear & (ones[:, 0] ^ others[:, 0])
    return np.bitwise_count(clear).astype(np.int16), np.bitwise_count(changed).astype(np.int16)


def _windows(blocks: NDArray[np.int16]) -> NDArray[np.int16]:
    """Sum the values in each window of 2 × 2 blocks."""
    rows = blocks[:, 1:] + blocks[:, :-1]
    return rows[:, :, 1:] + rows[:, :, :-1]
