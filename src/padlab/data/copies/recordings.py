"""Neighbouring frames among files in the order of their names.

In a recording, a frame is more like the next than like those a little further off, even where the
camera moves. Among separate captures, however alike, the next is no nearer than any other.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from padlab.data.copies.signatures import Signatures, has_detail

_FURTHER_OFF = range(8, 40, 4)
_WINDOW = 11
_CHANCE = 0.5
_MOST_RANK_IN_A_WINDOW = 0.2
# How many steps around such a window count as recorded, and the rank of a step that ends that.
_SURELY = (_WINDOW, _CHANCE)
_POSSIBLY = (31, 0.75)


def follows_on(signatures: Signatures) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each picture: is it surely, and is it possibly, the frame after the one before it?

    A needless tie costs little and a needless refusal much, hence the two answers.
    """
    layouts = signatures["layout"].astype(np.int16)
    offsets = [offset for offset in _FURTHER_OFF if offset <= len(layouts) // 2]
    if not offsets:
        return np.zeros(len(layouts), bool), np.zeros(len(layouts), bool)

    def distance_back(offset: int) -> NDArray[np.int64]:
        distances: NDArray[np.int64] = abs(layouts - np.roll(layouts, offset, axis=0)).sum(axis=1)
        return distances

    step, further = distance_back(1), {offset: distance_back(offset) for offset in offsets}
    # A step's rank is the share of the further frames that are no further than it.
    ranks = np.array(
        [
            np.mean([np.roll(far, 1) <= step for far in further.values()], axis=0),
            np.mean([np.roll(far, -offset) <= step for offset, far in further.items()], axis=0),
        ]
    )
    # Backwards and forwards must agree: where one set of portraits ends, either alone is low.
    smoothed = uniform_filter1d(ranks, _WINDOW, mode="constant", cval=_CHANCE).max(axis=0)
    usable = has_detail(signatures)
    usable &= np.r_[False, usable[:-1]]
    surely, possibly = (
        usable
        & maximum_filter1d(smoothed < _MOST_RANK_IN_A_WINDOW, width)
        & (ranks.mean(axis=0) < rank)
        for width, rank in (_SURELY, _POSSIBLY)
    )
    return surely, possibly
