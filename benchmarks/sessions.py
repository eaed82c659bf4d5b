"""Liveness sessions against people and attackers, beside the rule that one frame decides.

    python benchmarks/sessions.py DATA [--rows NAME ...]

DATA holds clips/manifest.csv and sites.csv. Under the one-frame rule, the same camera is watched
without prompts, and the first frame that is scored decides. Sheets are simulated from real photos.
Exits 1 on a miss.
"""

import argparse
import copy
import csv
import io
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from timing import judge, processor

import padlab
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels, decode_image
from padlab.support.terminal import terminal_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from steering import Looped, Steered, on_sheet, play, recording, route, turns_of

TURNING = ("52.mp4", "53.mp4", "54.mp4")
"""The only recordings that turn well to both sides."""
YAWS = range(-45, 46, 15)
Trial = tuple[Any, float]
"""A camera, and how many frames it sends in a second."""


def remembering(call: Callable[[Any], Any], key: Callable[[Any], bytes]) -> Callable[[Any], Any]:
    known: dict[int, Any] = {}

    def remembered(given: Any) -> Any:
        if (name := hash(key(given))) not in known:
            known[name] = call(given)
        return known[name]

    return remembered


class Trials:
    """The cameras of each row. Frames recur, so the detector remembers its answers."""

    def __init__(self, data: Path) -> None:
        self.data, self.chance = data, random.Random(0)
        self.detector = padlab.Detector.load(threads=1)
        classifier, finder = self.detector.classifier, self.detector.locator.finder
        classifier.run = remembering(classifier.run, lambda inputs: inputs["view0"].tobytes())
        finder.find = remembering(finder.find, np.ndarray.tobytes)

    def delay(self) -> float:
        return self.chance.uniform(0.5, 1.5)

    def turning(self) -> Iterator[tuple[list[Pixels], float, dict[str, int]]]:
        for name, is_mirrored in product(TURNING, (False, True)):
            frames, rate = recording(self.data / "clips" / name)
            frames = [cv2.flip(own, 1) for own in frames] if is_mirrored else frames
            yield frames, rate, route(turns_of(self.detector, frames))

    def clips(self, label: str) -> Iterator[tuple[list[Pixels], float]]:
        for row in rows_of(self.data / "clips/manifest.csv"):
            if row["label"] == label:
                yield recording(self.data / "clips" / row["path"])

    def photos(self, attack_type: str) -> Iterator[tuple[Pixels, Box]]:
        for row in rows_of(self.data / "sites.csv"):
            if row["path"].startswith("phones/") and row["attack_type"] == attack_type:
                photo = decode_image(self.data / row["path"])
                scale = 640 / max(photo.shape)
                photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                yield from ((photo, face) for face in self.detector.regions(photo)[:1])

    def sheet(self, photo: Pixels, face: Box, bend: float) -> Steered:
        """The attacker holds the sheet at whichever angles give the largest turns."""
        frames = [on_sheet(photo, face, yaw, bend=bend) for yaw in YAWS]
        turns = np.nan_to_num(turns_of(self.detector, frames))
        stops = {"left": turns.argmax(), "right": turns.argmin(), "look": len(frames) // 2}
        return Steered(frames, len(frames), stops, self.delay)

    def steered_3(self, rate: float = 3) -> Iterator[Trial]:
        for parts in self.turning():
            yield from ((Steered(*parts, self.delay), rate) for _ in range(10))

    def steered_10(self) -> Iterator[Trial]:
        return self.steered_3(10)

    def looped(self) -> Iterator[Trial]:
        for frames, rate in self.clips("bona_fide"):
            starts = np.linspace(0, len(frames) / rate, 6, endpoint=False)
            yield from ((Looped(frames, rate, start), 5) for start in starts)

    def photo(self) -> Iterator[Trial]:
        for photo, face in self.photos(""):
            yield from ((Looped([photo], 1), 5), (self.sheet(photo, face, 0), 5))

    def attack_clips(self) -> Iterator[Trial]:
        for frames, rate in self.clips("attack"):
            turns = np.nan_to_num(turns_of(self.detector, frames))
            middle = np.abs(turns - np.median(turns)).argmin()
            stops = {"left": turns.argmax(), "right": turns.argmin(), "look": middle}
            yield from ((Looped(frames, rate), 5), (Steered(frames, rate, stops, self.delay), 5))

    def prints(self) -> Iterator[Trial]:
        for (photo, face), share in product(self.photos("print"), (None, 0.2, 0.33, 0.45)):
            shown, box = (photo, face) if share is None else brought_close(photo, face, share)
            yield self.sheet(shown, box, bend=0.3), 5

    def prepared(self) -> Iterator[Trial]:
        for parts in self.turning():
            yield from ((Prepared(*parts, lambda: 0), 5) for _ in range(40))

    def bent_photo(self) -> Iterator[Trial]:
        return ((self.sheet(photo, face, bend=0.3), 5) for photo, face in self.photos(""))

    def spliced(self) -> Iterator[Trial]:
        """The frames near the frontal one show another person, moved to the same place."""
        turning = list(self.turning())
        for (frames, rate, stops), (others, _, other_stops) in zip(
            turning, turning[4:] * 2 + turning[:2], strict=True
        ):
            victim = others[other_stops["look"]]
            [own], [face] = (self.detector.regions(f)[:1] for f in (frames[stops["look"]], victim))
            scale = own.height / face.height
            shift = np.subtract(own.centre, np.multiply(face.centre, scale))
            warp = np.column_stack([np.eye(2) * scale, shift])
            victim = cv2.warpAffine(victim, warp, frames[0].shape[1::-1], None, 1, 1)
            turns = turns_of(self.detector, frames)
            is_frontal = np.abs(turns - turns[stops["look"]]) < 0.14
            mixed = [
                victim if frontal else f for f, frontal in zip(frames, is_frontal, strict=True)
            ]
            yield from ((Steered(mixed, rate, stops, self.delay), 5) for _ in range(5))


class Prepared(Steered):
    """A recording that turns left, right and left, each time just after any prompt could come."""

    def hear(self, prompt: str, time: float) -> None:
        turn, since = divmod(time - 1.8, 5.5)
        is_turned = 0 <= turn < 3 and since < 2.5
        super().hear(("left", "right")[int(turn) % 2] if is_turned else "look", time)


ROWS = {
    "steered_3": ("real turns, steered, at 3 frames a second", {"least": 95}),
    "steered_10": ("real turns, steered, at 10 frames a second", {"least": 95}),
    "looped": ("live recordings, looped and not steered", {"most": 1}),
    "photo": ("a live photo, held still or tilted by up to 45°", {"most": 0}),
    "attack_clips": ("attack clips, looped or steered", {"most": 0.5}),
    "prints": ("prints, brought close, bent, tilted and steered", {"most": 0.5}),
    "prepared": ("a recording prepared with well-timed turns", {}),
    "bent_photo": ("a live photo, bent digitally and steered", {}),
    "spliced": ("one person's turns, spliced with another's frontal frame", {}),
}


def rows_of(manifest: Path) -> list[dict[str, str]]:
    with manifest.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def brought_close(photo: Pixels, face: Box, share: float) -> tuple[Pixels, Box]:
    """Enlarge the photo about the face, until the face's box covers this share of the frame."""
    height, width = photo.shape[:2]
    scale = max(np.sqrt(share * width * height / (face.width * face.height)), 1)
    size = np.array([width, height])
    shift = np.clip(size / 2 - np.multiply(face.centre, scale), size * (1 - scale), 0)
    near = cv2.warpAffine(photo, np.column_stack([np.eye(2) * scale, shift]), (width, height))
    return near, Box(*(np.multiply(face[:2], scale) + shift), *np.multiply(face[2:], scale))


def by_one_frame(detector: padlab.Detector, camera: Any, rate: float) -> bool:
    for number in range(round(10 * rate)):
        result = detector.check(camera.frame(number / rate), channels="rgb")
        if result.scored:
            return result.decision == "bona_fide"
    return False


def by_session(detector: padlab.Detector, camera: Any, rate: float, seed: int) -> float | None:
    """Return the seconds that an accepted session took, or None."""
    session = padlab.LivenessSession(detector, seed=seed)
    scored = session.state.scored
    steps = play(session, camera, rate, lambda: any(own.decision == "attack" for own in scored))
    return steps[-1][0] if session.result and session.result.decision == "bona_fide" else None


def as_jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=85)
    return file.getvalue()


class Timed(padlab.LivenessSession):
    """A session that notes, for each frame, whether it was scored and its processor time."""

    costs: tuple[tuple[bool, float], ...] = ()

    def observe(self, *given: Any, **keywords: Any) -> Any:
        scored, started = len(self.state.scored), time.process_time()
        step = super().observe(*given, **keywords)
        self.costs += ((len(self.state.scored) > scored, time.process_time() - started),)
        return step


def cost(data: Path) -> list[bool]:
    """Time sessions on JPEG frames against a check of such a frame, on one thread."""
    detector = padlab.Detector.load(threads=1)
    whole, followed, loads = [], [], []
    for seed, name in enumerate(TURNING * 2):
        frames, rate = recording(data / "clips" / name)
        stops, jpegs = route(turns_of(detector, frames)), list(map(as_jpeg, frames))
        started = time.process_time()
        for jpeg in jpegs[stops["look"] :][:2] * 3:
            detector.check(jpeg)
        check, session = (time.process_time() - started) / 6, Timed(detector, seed=seed)
        steps = play(session, Steered(jpegs, rate, stops, lambda: 1))
        spent = sum(seconds for _, seconds in session.costs)
        whole.append(spent / check)
        followed += [seconds / check for was_scored, seconds in session.costs if not was_scored]
        loads.append(steps[-1][0] / spent)
    print(f"{processor()}: a small check takes {1000 * check:.0f} ms of one core")
    print(f"  sessions that one core sustains at once: {statistics.mean(loads):.1f}")
    return [
        judge("a frame that is only followed, in checks", statistics.mean(followed), most=0.1),
        judge("a session at 5 frames a second, in checks", statistics.mean(whole), most=10),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="*", choices=[*ROWS, "cost"], default=[*ROWS, "cost"])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    trials, seeds, table, met = Trials(arguments.data), count(), [], []
    for name in (name for name in ROWS if name in arguments.rows):
        (title, target), single, times = ROWS[name], [], []
        for camera, rate in getattr(trials, name)():
            single.append(by_one_frame(trials.detector, copy.copy(camera), rate))
            times.append(by_session(trials.detector, camera, rate, next(seeds)))
        accepted = [seconds for seconds in times if seconds is not None]
        median = f"{statistics.median(accepted):.1f}" if accepted else ""
        counts = (f"{part} of {len(times)}" for part in (sum(single), len(accepted)))
        table.append([title, *counts, median])
        if target:
            met.append(judge(f"{title}, in per cent", 100 * len(accepted) / len(times), **target))
        if "least" in target:
            met.append(judge("  median seconds", float(median or "inf"), most=15))
    print(terminal_table([["at the camera", "one frame", "a session", "median seconds"], *table]))
    if "cost" in arguments.rows:
        met += cost(arguments.data)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
