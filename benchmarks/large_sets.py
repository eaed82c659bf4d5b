"""Setting up a run and `padlab inspect` on 30,000 and 300,000 generated frames.

    python benchmarks/large_sets.py SCRATCH_FOLDER [--rows 300000]

The first call writes the frames there: JPEGs of 160 pixels, in videos of 15. Each measure is a new
process. Frames that do not stay in the file system's cache slow them all.
"""

import argparse
import hashlib
import io
import sys
from pathlib import Path

from timing import judge, measure, processor

from padlab.support.cores import process_map

SIDE, FRAMES, VIDEOS_EACH = 160, 15, 20
SET_UP = """
import sys, time
from padlab.data.sources import load_samples
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
started = time.perf_counter()
set_up_run(RunSettings(model="resnet18", roi="none"), load_samples(sys.argv[1]))
print(time.perf_counter() - started)
"""


def write_subject(task):
    import cv2
    import numpy as np

    folder, subject = task
    rng, lines = np.random.default_rng(subject), []
    for video in range(VIDEOS_EACH):
        place = f"{subject}/{video}"
        (folder / place).mkdir(parents=True, exist_ok=True)
        scene = cv2.resize(rng.integers(40, 220, (28, 28, 3), np.uint8), (SIDE + FRAMES,) * 2)
        for frame in range(FRAMES):
            cv2.imwrite(f"{folder}/{place}/{frame}.jpg", scene[:SIDE, frame : frame + SIDE])
            label = "attack" if video % 4 else "bona_fide"
            lines.append(f"{place}/{frame}.jpg,{label},s{subject},{place}\n")
    return lines


def write_frames(folder, rows):
    if not (folder / f"{rows}.csv").exists():
        subjects = [(folder, number) for number in range(rows // FRAMES // VIDEOS_EACH)]
        lines = [line for own in process_map(write_subject, subjects) for line in own]
        for count in (rows // 10, rows):
            text = "".join(["path,label,subject,video\n", *lines[:count]])
            (folder / f"{count}.csv").write_text(text)


def hash_and_decode(paths):
    from PIL import Image

    for path in paths:
        content = Path(path).read_bytes()
        hashlib.sha256(content).digest()
        with Image.open(io.BytesIO(content)) as image:
            image.draft("L", (96, 96))
            image.convert("L").resize((64, 64), Image.Resampling.BILINEAR)


def floor(manifest):
    paths = [line.partition(",")[0] for line in manifest.read_text().splitlines()[1:]]
    list(process_map(hash_and_decode, (paths[n : n + 256] for n in range(0, len(paths), 256))))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=300_000, help="a multiple of 3,000")
    parser.add_argument("--floor", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.floor:
        return floor(given.folder)
    folder, found = given.folder.absolute(), {}
    write_frames(folder, given.rows)
    print(processor())
    for rows in (given.rows // 10, given.rows):
        manifest = f"{rows}.csv"
        bare = measure([sys.executable, Path(__file__).absolute(), manifest, "--floor"], folder)[0]
        inspecting, peak, _ = measure([sys.executable, "-m", "padlab", "inspect", manifest], folder)
        _, setup_peak, seconds = measure([sys.executable, "-c", SET_UP, manifest], folder)
        found[rows] = (bare, inspecting, peak, float(seconds), setup_peak)
        print(
            f"{rows:,} rows: hashing and decoding {bare:.1f} s; inspect {inspecting:.1f} s, "
            f"{peak / 1e9:.2f} GB; setup {float(seconds):.1f} s, {setup_peak / 1e9:.2f} GB"
        )
    judge("inspect, against hashing and decoding", inspecting / bare, most=1.5)
    names = ("inspect's time", "inspect's memory", "setup's time", "setup's memory")
    bare_growth, *growths = (many / few for few, many in zip(*found.values(), strict=True))
    print(f"  hashing and decoding, for ten times the rows: {bare_growth:.2f}")
    for name, growth in zip(names, growths, strict=True):
        judge(f"{name}, for ten times the rows", growth, most=11)


if __name__ == "__main__":
    main()
