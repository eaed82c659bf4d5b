"""Find consecutive video frames among files that are sorted by name.

In a recording, a frame is more like the next one than like those a little further on, even if the
camera moves. Among separate captures, however similar, the next is no closer than any other.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from padlab.data.copies.signatures import Signatures, has_detail

_FURTHER_OFF = range(8, 40, 4)
_WINDOW = 11
_CHANCE = 0.5
_MOST_RANK_IN_A_WINDOW = 0.2
# A window of steps with a low mean rank marks a recording. Each pair below gives how many steps
# around such a window belong to the recording, and the rank from which a step no longer does.
_SURELY = (_WINDOW, _CHANCE)
_POSSIBLY = (31, 0.75)


def consecutive_frames(signatures: Signatures) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return two masks: each picture surely, or possibly, is the frame after the previous one.

    The loose match only keeps rows together, which costs little if it is wrong. Only the strict
    match can make padlab refuse a split.
    """
    layouts = signatures["layout"].astype(np.int16)
    offsets = [offset for offset in _FURTHER_OFF if offset <= len(layouts) // 2]
    if not offsets:
        return np.zeros(len(layouts), bool), np.zeros(len(layouts), bool)

    def distance_back(offset: int) -> NDArray[np.int64]:
        distances: NDArray[np.int64] = abs(layouts - np.roll(layouts, offset, axis=0)).sum(axis=1)
        return distances

    step, further = distance_back(1), {offset: distance_back(offset) for offset in offsets}
    # A step is the distance between two neighbours. Its rank is the share of the more distant
    # frames that look at least as similar, so it is near 0 within a recording.
    ranks = np.array(
        [
            np.mean([np.roll(far, 1) <= step for far in further.values()], axis=0),
            np.mean([np.roll(far, -offset) <= step for offset, far in further.items()], axis=0),
        ]
    )
    # The backward and forward ranks must both be low. Where one set of portraits ends and another
    # begins, one of them is low even though nothing was recorded.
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
