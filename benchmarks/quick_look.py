"""What padlab-face's quick look changes, and what it saves, against the full look alone.

    python benchmarks/quick_look.py DATA [--only errors|speed|browser]

The captures are those of padlab_face.py, the recordings in DATA/clips, and the middle frame of each
recording. Every still is also spoilt and brought close by simulation. The times are those of
captures saved as JPEGs of 640 pixels, on two threads in Python and on one in Chromium, which needs
what portable.py needs. Exits 1 on a miss.
"""

import argparse
import statistics
import sys
import tempfile
from functools import partial
from itertools import chain, islice
from pathlib import Path

import padlab  # isort: skip (it turns off ONNX Runtime's telemetry)

import cv2
import polars as pl
from padlab_face import FLAT, LIVE, MASK, MILD, TONES, print_table, rate, spoiled, test_samples
from portable import in_chromium
from scipy.special import expit
from timing import full_look_only, in_turns, judge, processor, remembering, without_quick_look

from padlab.data.samples import file_of
from padlab.ready.padlab_face import card
from padlab.runtime.folder import write_detector
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.video import LIMITS, decode_frames, is_video, read_timeline
from padlab.support.progress import track

CHANGES = ("unchanged", *MILD, "noise-8", "close")
OTHER_LOG_ODDS, CALIBRATED_BPCERS = (-4, 6, 8, 10), (0.01, 0.02, 0.05, 0.1, 0.2)
TIMED = 60


def still_of(row):
    file = file_of(row)
    if not is_video(file):
        return decode_image(file)
    timeline = read_timeline(file, LIMITS)
    [(_, frame)] = decode_frames(file, timeline, timeline.sample(1), LIMITS)
    return frame


def scores(data):
    """Return a row for each capture and change, with its score from each detector."""
    quick = padlab.Detector.load()
    quick.classifier.run = remembering(quick.classifier.run, lambda own: own["view0"].tobytes())
    judges = {"quick": quick, "full": full_look_only(classifier=quick.classifier)}
    judges = {name: own.for_choosing_threshold() for name, own in judges.items()}
    clips = padlab.load_samples(data / "clips/manifest.csv").to_frame().unique("path")
    samples = pl.concat([test_samples(data), clips.sort("path")], how="diagonal_relaxed")

    def judged(row):
        pictures = spoiled(quick, still_of(row), CHANGES)
        calls = {name: lambda own, p=picture: own.check_image(p) for name, picture in pictures}
        if is_video(file_of(row)):
            calls["whole recordings"] = lambda own: own.check(file_of(row))
        named = {key: row[key] for key in ("path", "label", "attack_type", "tone")}
        return [
            named | {"change": change} | {name: call(own).score for name, own in judges.items()}
            for change, call in calls.items()
        ]

    rows = samples.to_dicts()
    found = track(quick.classifier.map(judged, rows), "Judging", len(rows))
    return pl.DataFrame([row for own in found for row in own], infer_schema_length=None)


def errors_at(table, full, quick=None):
    """Count each detector's errors at its threshold. By default, both have the same one."""
    found = {}
    for name, threshold in {"full": full, "quick": quick or full}.items():
        accepted = (pl.col(name) >= threshold).fill_null(False)
        kinds = {"live": (LIVE, ~accepted), "flat": (FLAT, accepted), "mask": (MASK, accepted)}
        found |= {f"{kind}, {name}": rate(table, *own) for kind, own in kinds.items()}
    return dict(sorted(found.items()))


def errors(data):
    table, met = scores(data), []
    changes = {name: own for (name,), own in table.partition_by("change", as_dict=True).items()}
    for detector, threshold in card().thresholds.items():
        found = {name: errors_at(own, threshold.value) for name, own in changes.items()}
        found["all"] = errors_at(table, threshold.value)
        print_table(f"{detector}: live not accepted, and attacks accepted", found)
        for kind, most in {"live": 2, "flat": 0, "mask": 0}.items():
            more = [r[f"{kind}, quick"].errors - r[f"{kind}, full"].errors for r in found.values()]
            met.append(judge(f"most further errors in a row, {kind}", max(more), most=most))
    by_threshold = {str(own): errors_at(table, expit(own)) for own in OTHER_LOG_ODDS}
    print_table("All rows, at other log odds", by_threshold)
    live = table.filter(LIVE).select("full", "quick")
    calibrated = {
        str(own): errors_at(table, *live.quantile(own).row(0)) for own in CALIBRATED_BPCERS
    }
    print_table("All rows, with each detector calibrated on them for a BPCER", calibrated)
    plain, twice = changes["unchanged"].drop_nulls("full"), pl.col("full") == pl.col("quick")
    among = {"live": LIVE, **{tone: LIVE & (pl.col("tone") == tone) for tone in TONES}}
    among |= {"flat": FLAT, "mask": MASK}
    print_table(
        "Stills that get the full look",
        {"": {n: rate(plain, own, twice) for n, own in among.items()}},
    )
    return met


def small_jpeg(row):
    image = decode_image(file_of(row))
    scale = min(640 / max(image.shape), 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1])[1].tobytes()


def timed_photos(data, among):
    """Return the same number of scored photos from each part of the test."""
    detector, found = padlab.Detector.load(), {}
    for (part,), rows in test_samples(data).filter(among).group_by("part", maintain_order=True):
        photos = map(small_jpeg, rows.sample(fraction=1, shuffle=True, seed=0).to_dicts())
        found[part] = list(islice((own for own in photos if detector.check(own).scored), TIMED))
    return found


def times_as_fast(parts, slow, least):
    """Compare the times of the quick look with those named `slow`, in each part and in all."""
    met = []
    for part, times in (parts | {"both parts": [*chain(*parts.values())]}).items():
        for average in (statistics.median, statistics.mean):
            ms = {name: average(own[name] for own in times) for name in times[0]}
            listed = ", ".join(f"{name} {own:.0f} ms" for name, own in ms.items())
            print(f"Live faces of {part}, {average.__name__}: {listed}")
            met.append(judge(f"times as fast as {slow}", ms[slow] / ms["quick"], least=least))
    return met


def speed(data):
    import timm
    import torch

    torch.set_num_threads(2)
    network = timm.create_model("vit_base_patch16_clip_quickgelu_224").eval()
    eager = torch.inference_mode()(lambda _: network(torch.rand(1, 3, 224, 224)))
    quick, full = padlab.Detector.load(threads=2), full_look_only(threads=2)
    calls = {"eager": eager, "full": full.check, "quick": quick.check}

    def times(photos):
        return [in_turns({n: partial(c, photo) for n, c in calls.items()}, 1) for photo in photos]

    print(processor())
    attacks = times(chain(*timed_photos(data, FLAT | MASK).values()))
    share = sum(own["quick"] for own in attacks) / sum(own["full"] for own in attacks)
    print(f"Attacks take {share:.2f} of a full check.")
    live = {part: times(photos) for part, photos in timed_photos(data, LIVE).items()}
    return times_as_fast(live, "eager", least=9)


def browser(data):
    live = {}
    for part, photos in timed_photos(data, LIVE).items():
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            write_detector(without_quick_look(), scratch / "detector")
            padlab.export_portable("padlab-face", scratch / "quick/detector.onnx")
            padlab.export_portable(scratch / "detector", scratch / "full/detector.onnx")
            files = [scratch / f"{number}.jpg" for number in range(len(photos))]
            for file, photo in zip(files, photos, strict=True):
                file.write_bytes(photo)
            answers = in_chromium([scratch / "quick", scratch / "full"], files, threads=False)
        pairs = zip(*answers, strict=True)
        live[part] = [{"full": 1000 * full[2], "quick": 1000 * quick[2]} for quick, full in pairs]
    return times_as_fast(live, "full", least=1.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("errors", "speed", "browser"))
    arguments = parser.parse_args()
    parts = [own for own in (errors, speed, browser) if arguments.only in (None, own.__name__)]
    met = [own for part in parts for own in part(arguments.data)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
