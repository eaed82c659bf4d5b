"""Group matching signatures, using a forest of random projection trees.

Each tree sorts the pictures into small leaves of similar ones. Each picture is then compared with
the nearest in its leaf that is not yet in its group, as in Borůvka's algorithm. A tree therefore
costs one comparison per picture, however many frames look the same.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from padlab.data.copies.signatures import Signatures, has_detail, search_keys
from padlab.support.cores import parallel_map

Positions: TypeAlias = NDArray[np.intp]
Matcher: TypeAlias = Callable[[Signatures, Signatures], NDArray[np.bool_]]

_TREES = 12
_LEAF = 128
_NEXT_IN_ORDER = (1, 2, 3)
_BATCH = 4096


def matching_groups(signatures: Signatures, among: Positions, match: Matcher) -> Positions:
    """For each position in `among`, return the first position that a chain of matches reaches.

    Neighbours in `among` are always compared, so give it in the order of recording.
    """
    firsts, usable = among.copy(), has_detail(signatures)[among]
    searched = among[usable]
    if len(searched) < 2:
        return firsts
    everyone = np.arange(len(searched))

    def joined(groups: Positions, ones: Positions, others: Positions) -> Positions:
        apart = groups[ones] != groups[others]
        pairs = np.stack([ones[apart], others[apart]], axis=1)
        batches = np.array_split(searched[pairs], len(pairs) // _BATCH + 1)
        verdicts = parallel_map(lambda b: match(signatures[b[:, 0]], signatures[b[:, 1]]), batches)
        edges = groups[pairs[np.concatenate(list(verdicts))]]
        graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(len(groups),) * 2)
        merged: Positions = connected_components(graph, directed=False)[1][groups]
        return merged

    groups = everyone
    for step in _NEXT_IN_ORDER:
        groups = joined(groups, everyone[:-step], everyone[step:])
    keys = search_keys(signatures["coarse"][searched])
    for leaves in parallel_map(lambda seed: _leaves(keys, seed), range(_TREES)):
        groups = joined(groups, leaves.ravel(), _nearest_outsiders(keys, leaves, groups))
    firsts[usable] = searched[np.unique(groups, return_index=True)[1][groups]]
    return firsts


def _leaves(keys: NDArray[np.float32], seed: int) -> Positions:
    """Build one tree, and return its leaves as an array of leaves × points.

    Each node is split in half along the line through two of its points, chosen at random.
    """
    rng = np.random.default_rng(seed)
    depth = ((len(keys) - 1) // _LEAF).bit_length()
    # A few points are repeated, so that all nodes of a level have one size.
    nodes = np.resize(rng.permutation(len(keys)), -(-len(keys) // 2**depth) << depth)[None]
    for _ in range(depth):
        count, size = nodes.shape
        ends = keys[np.take_along_axis(nodes, rng.integers(size, size=(count, 2)), axis=1)]
        lines, along = ends[:, 0] - ends[:, 1], np.empty(nodes.shape, np.float32)
        step = max(_BATCH // size, 1)
        for start in range(0, count, step):
            for offset in range(0, size, _BATCH):  # Small pieces stay in the CPU cache.
                piece = np.s_[start : start + step, offset : offset + _BATCH]
                along[piece] = np.einsum("npk,nk->np", keys[nodes[piece]], lines[piece[0]])
        halves = along.argpartition(size // 2, axis=1)
        nodes = np.take_along_axis(nodes, halves, axis=1).reshape(2 * count, -1)
    return nodes


def _nearest_outsiders(
    keys: NDArray[np.float32], leaves: Positions, groups: Positions
) -> Positions:
    def nearest(some: Positions) -> Positions:
        points, own = keys[some], groups[some]
        closeness = points @ np.ascontiguousarray(points.swapaxes(1, 2))
        closeness -= np.einsum("npk,npk->np", points, points)[:, None, :] / 2
        closeness[own[:, :, None] == own[:, None, :]] = -np.inf
        return np.take_along_axis(some, closeness.argmax(axis=2), axis=1).ravel()

    batches = np.array_split(leaves, leaves.size // _BATCH + 1)
    return np.concatenate(list(parallel_map(nearest, batches)))
