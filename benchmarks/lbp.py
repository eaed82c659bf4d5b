"""LBP beside scikit-image's: agreement of the codes, and time per image on one thread.

python benchmarks/lbp.py FOLDER_OF_IMAGES
"""

import argparse
import statistics
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from skimage.feature import local_binary_pattern

from padlab.data.folders import list_captures
from padlab.runtime.imaging.crops import resize
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.lbp import Lbp, uniform_codes
from padlab.runtime.imaging.video import spread


def tied(grey, points, radius):
    """Pixels that equal one of their interpolated neighbours, where rounding decides the code."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = radius * np.stack([-np.sin(angles), np.cos(angles)])
    places = np.indices(grey.shape)[:, None] + offsets[..., None, None]
    neighbours = map_coordinates(grey.astype(float), places, order=1, mode="grid-constant")
    return (abs(neighbours - grey) < 1e-6).any(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=40)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    names, lbp = list_captures(arguments.folder), Lbp()
    ours, theirs, same, untied = [], [], [], []
    for position in spread(len(names), arguments.images):
        crop = resize(decode_image(arguments.folder / names[position]), 224)
        grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
        started = time.perf_counter()
        lbp.features(crop)
        between = time.perf_counter()
        expected = [local_binary_pattern(grey, *ring, "uniform") for ring in lbp.rings]
        theirs.append(time.perf_counter() - between)
        ours.append(between - started)
        same.append(np.equal([uniform_codes(grey, *ring) for ring in lbp.rings], expected))
        untied.append([~tied(grey, *ring) for ring in lbp.rings])

    own, peer = statistics.median(ours), statistics.median(theirs)
    print(f"{len(ours)} images at 224×224, medians")
    print(f"padlab, codes and histograms: {1000 * own:.1f} ms")
    print(f"scikit-image, codes alone:    {1000 * peer:.1f} ms ({peer / own:.1f} times as long)")
    same, untied = np.array(same).swapaxes(0, 1), np.array(untied).swapaxes(0, 1)
    for ring, agree, clear in zip(lbp.rings, same, untied, strict=True):
        print(
            f"{ring}: {agree[clear].mean():.4%} of codes agree ties aside, {agree.mean():.2%} of "
            f"all; {1 - clear.mean():.0%} of pixels have a tie"
        )


if __name__ == "__main__":
    main()
