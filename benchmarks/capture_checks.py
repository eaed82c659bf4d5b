"""What a detector says about spoiled copies of captures, and what its capture checks cost.

    python benchmarks/capture_checks.py DETECTOR london/manifest.csv --by ethnicity
    python benchmarks/capture_checks.py DETECTOR sites.csv --by site --only unchanged
    python benchmarks/capture_checks.py padlab-face field/manifest.csv --by tone \\
        --only unchanged noise-8

Brightness multiplies the stored values, as Pillow's ImageEnhance does. The cost is a ratio of
times within one run, on one thread. Exits 1 if `unchanged` or `noise-8` misses its target.
"""

import argparse
import statistics
import sys
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from timing import judge

from padlab import Detector, load_samples
from padlab.data.samples import file_of
from padlab.runtime.checking.screening import before_scoring
from padlab.runtime.checking.shot import Shot
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import CUT_SCALE, cut, window
from padlab.runtime.imaging.decode import Pixels, decode_image
from padlab.runtime.imaging.faces import FaceFinder
from padlab.support.errors import CaptureError

Capture = tuple[Pixels, Box]
Outcomes = dict[tuple[str, str], list[tuple[str, str, str | None]]]
"""For each change and class, this lists each capture's group, decision and code."""
_TIMED = 40
_FILLING = 1.1
"""A face fills a picture that is this many times its box."""


def brightness(image: Pixels, box: Box, factor: float) -> Capture:
    return np.asarray(cv2.convertScaleAbs(image, alpha=factor)), box


def greyscale(image: Pixels, box: Box) -> Capture:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, axis=2), box


def turned(image: Pixels, box: Box, quarters: int) -> Capture:
    for _ in range(quarters):
        box = Box(box.y, image.shape[1] - box.x - box.width, box.height, box.width)
        image = np.rot90(image)
    return np.ascontiguousarray(image), box


def reduced(image: Pixels, box: Box, width: float) -> Capture:
    scale = width / box.width
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), Box(*(scale * length for length in box))


def blurred(image: Pixels, box: Box, share: float) -> Capture:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), share * box.width), np.uint8), box


def smoothed(image: Pixels, box: Box) -> Capture:
    """As a beauty filter does: it evens out the skin, and keeps the edges."""
    reach = max(5, int(box.width / 20)) | 1
    return np.asarray(cv2.bilateralFilter(image, reach, 40, box.width / 30), np.uint8), box


def filling(image: Pixels, box: Box) -> Capture:
    left, top, *_ = window(image.shape[1], image.shape[0], box, _FILLING)
    moved = box._replace(x=box.x - left, y=box.y - top)
    return np.ascontiguousarray(cut(image, box, _FILLING)), moved


def in_cool_light(image: Pixels, box: Box) -> Capture:
    return (image * np.float32([0.8, 1, 1.2])).clip(0, 255).astype(np.uint8), box


def tilted(image: Pixels, box: Box) -> Capture:
    turn = cv2.getRotationMatrix2D((box.x + box.width / 2, box.y + box.height / 2), 30, 1)
    size, edge = image.shape[1::-1], cv2.BORDER_REFLECT
    return np.asarray(cv2.warpAffine(image, turn, size, borderMode=edge), np.uint8), box


def noisy(image: Pixels, box: Box, levels: float) -> Capture:
    """As a cheap camera in a dim room: 640 pixels, 70% brightness and white noise."""
    image, box = reduced(image, box, box.width * min(640 / max(image.shape[:2]), 1))
    noise = np.random.default_rng(zlib.crc32(image.tobytes())).normal(0, levels, image.shape)
    return np.rint(0.7 * image + noise).clip(0, 255).astype(np.uint8), box


def squashed(image: Pixels, box: Box, widening: float) -> Capture:
    """As when a frame is drawn on a canvas of another shape. 4:3 drawn on 16:9 widens by 4/3."""
    across, down = min(widening, 1), min(1 / widening, 1)
    small = cv2.resize(image, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), Box(*np.multiply(box, (across, down) * 2).tolist())


def barred(image: Pixels, box: Box, beside: float, above: float) -> Capture:
    """With black bars of these shares of the picture's sides, and then saved as a JPEG."""
    top, left = round(above * image.shape[0]), round(beside * image.shape[1])
    framed = np.pad(image, ((top, top), (left, left), (0, 0)))
    saved = cv2.imencode(".jpg", framed[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 90))[1]
    return decode_image(saved.tobytes()), box._replace(x=box.x + left, y=box.y + top)


CHANGES: dict[str, Callable[[Pixels, Box], Capture]] = {
    "unchanged": lambda image, box: (image, box),
    **{
        f"brightness-{percent}": partial(brightness, factor=percent / 100)
        for percent in (7, 25, 40, 44, 46, 50, 125, 150, 200, 400)
    },
    "smoothed": smoothed,
    "filling": filling,
    "cool-light": in_cool_light,
    "tilted": tilted,
    "greyscale": greyscale,
    "negative": lambda image, box: (~image, box),
    "upside-down": partial(turned, quarters=2),
    "sideways": partial(turned, quarters=1),
    **{f"face-{width}": partial(reduced, width=width) for width in (25, 60)},
    **{f"blur-{percent}": partial(blurred, share=percent / 100) for percent in (1, 2, 3)},
    **{f"noise-{levels}": partial(noisy, levels=levels) for levels in (4, 8, 16)},
    **{f"squashed-{own}": partial(squashed, widening=own / 100) for own in (56, 75, 133, 178)},
    "bars-beside": partial(barred, beside=1 / 6, above=0),
    "bars-above": partial(barred, beside=0, above=1 / 6),
}


def cost(detector: Detector, files: list[Path]) -> str:
    faces = detector.locator.finder if isinstance(detector.locator.finder, FaceFinder) else None
    whole, checks = [], []
    for file in files[:: max(1, len(files) // _TIMED)]:
        content = file.read_bytes()
        image, started = decode_image(content), time.thread_time()
        result = detector.check(content)
        middle = time.thread_time()
        if result.code is None:
            shots = [Shot(image, box, detector.spec.limits, faces) for box in result.boxes]
            before_scoring(detector.spec.checks, shots)
            checks.append(time.thread_time() - middle)
            whole.append(middle - started)
    return (
        f"The checks take {1000 * statistics.mean(checks):.2f} ms of a whole check's "
        f"{1000 * statistics.mean(whole):.1f} ms, so they add "
        f"{sum(checks) / (sum(whole) - sum(checks)):.1%} (mean of {len(whole)} judged captures)."
    )


def meets_noise_targets(outcomes: Outcomes) -> bool:
    met = []
    if clean := outcomes.get(("unchanged", "bona_fide")):
        share = statistics.mean(code == "too_noisy" for _, _, code in clean)
        met.append(judge("Clean live captures that get too_noisy, per cent", 100 * share, most=1))
    spoiled = outcomes.get(("noise-8", "bona_fide"), [])
    for group in sorted({group for group, _, _ in spoiled}):
        share = statistics.mean(said == "attack" for own, said, _ in spoiled if own == group)
        what = f"Noisy live captures called attacks, {group}, per cent"
        met.append(judge(what, 100 * share, most=3))
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector")
    parser.add_argument("data")
    parser.add_argument("--by", help="A column to count the declined captures by.")
    parser.add_argument("--only", nargs="*", choices=list(CHANGES), default=list(CHANGES))
    parser.add_argument(
        "--region",
        choices=("found", "given", "whole", "cropped"),
        default="found",
        help="given: the unspoiled capture's box. whole and cropped: as with --roi none.",
    )
    options = parser.parse_args()
    cv2.setNumThreads(1)
    finding = Detector.load(options.detector, threads=1)
    uses_finder = options.region in ("found", "given")
    detector = finding if uses_finder else Detector.load(options.detector, roi="none", threads=1)
    rows = load_samples(options.data).table.to_dicts()
    outcomes: Outcomes = defaultdict(list)
    for row in rows:
        original = decode_image(file_of(row))
        try:
            found = finding.regions(original)[0]
        except CaptureError as error:
            print(f"Left out: {row['path']} ({error})")
            continue
        for change in options.only:
            image, box = CHANGES[change](original, found)
            image = cut(image, box, CUT_SCALE) if options.region == "cropped" else image
            given = box if options.region == "given" else None
            result = detector.check_image(image, box=given, every_region=False)
            outcome = row[options.by] if options.by else "all", result.decision, result.code
            outcomes[change, row["label"]].append(outcome)

    print(f"Checks: {', '.join(detector.spec.checks)}\n")
    print("By group: declined + called attacks / captures.\n")
    print("| change | class | captures | accepted | called attacks | no decision | by group |")
    print("| --- " * 7 + "|")
    for (change, label), own in outcomes.items():
        decisions = Counter(decision for _, decision, _ in own)
        codes = Counter(code for _, _, code in own if code).most_common()
        groups = Counter(group for group, _, _ in own)
        declined = Counter(group for group, _, code in own if code)
        refused = Counter(group for group, decision, _ in own if decision == "attack")
        cells = [change, label, len(own), decisions["bona_fide"], decisions["attack"]]
        cells.append(", ".join(f"{count} {code}" for code, count in codes) or 0)
        cells.append(
            ", ".join(f"{g} {declined[g]}+{refused[g]}/{n}" for g, n in sorted(groups.items()))
        )
        print(f"| {' | '.join(map(str, cells))} |")
    print(f"\n{cost(finding, [file_of(row) for row in rows])}")
    sys.exit(not meets_noise_targets(outcomes))


if __name__ == "__main__":
    main()
