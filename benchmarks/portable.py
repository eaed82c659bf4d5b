"""A portable file in a bare ONNX Runtime and in Chromium, against the detector in Python.

    python benchmarks/portable.py MANIFEST [--detector padlab-face] [--fast-operators]

It needs Chromium, and `npm install` in web/. With --threads, the page is cross-origin isolated.
With --against, the file takes turns in Chromium with one that another release exported.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import onnxruntime
import polars as pl
from playwright.sync_api import sync_playwright
from timing import judge

import padlab
from padlab.data.samples import file_of
from padlab.export.portable.verdict import DECISIONS
from padlab.runtime.imaging.decode import decode_image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from static_site import static_site

CHECK = """async (address) => {
    const file = await (await fetch(address)).blob(), started = performance.now();
    const { decision, score } = await document.querySelector("padlab-check").checkFile(file);
    return [decision, score, (performance.now() - started) / 1000];
}"""


def in_onnx_runtime(file, photos):
    session = onnxruntime.InferenceSession(file)
    for photo in photos:
        image, started = decode_image(photo), time.perf_counter()
        decision, score = session.run(["decision", "score"], {"image": image})
        yield DECISIONS[decision], float(score), time.perf_counter() - started


def in_chromium(folders, photos, threads):
    """Return the answers of the file in each folder. The files take turns on each photo."""
    with ExitStack() as stack:
        chromium, pages = stack.enter_context(sync_playwright()).chromium, []
        for folder in folders:
            for number, photo in enumerate(photos):
                (folder / str(number)).symlink_to(photo)
            site = stack.enter_context(static_site(folder, isolated=threads))
            pages.append(
                page := chromium.launch(executable_path=shutil.which("chromium")).new_page()
            )
            for visit in ("first load", "load from the cache"):
                page.goto(site.address)
                print(
                    f"{folder.name}, {visit}, with one check: {page.evaluate(CHECK, '0')[2]:.1f} s"
                )
        answers = [[page.evaluate(CHECK, str(n)) for page in pages] for n in range(len(photos))]
    return list(zip(*answers, strict=True))


def report(name, answers, python):
    table = pl.DataFrame(answers, ["decision", "score", "seconds"], orient="row")
    accepted, live = table["decision"] == "bona_fide", python["label"] == "bona_fide"
    odds = [own["score"].fill_nan(None).clip(1e-6, 1 - 1e-6) for own in (table, python)]
    moved = ((odds[0] / (1 - odds[0])).log() - (odds[1] / (1 - odds[1])).log()).abs()
    print(
        f"{name}: the same decision on {(table['decision'] == python['decision']).sum()}/"
        f"{table.height}; live not accepted {(live & ~accepted).sum()}/{live.sum()}; attacks "
        f"accepted {(~live & accepted).sum()}/{(~live).sum()}; log odds differ by "
        f"{moved.median():.2f} in the median and {moved.max():.2f} at most; "
        f"{1000 * statistics.median(table['seconds']):.0f} ms a check",
        flush=True,
    )


def against_python(arguments, table, scratch):
    detector, answers = padlab.Detector.load(arguments.detector), []
    photos = [file_of(row) for row in table.to_dicts()]
    for photo in photos:
        started, result = time.perf_counter(), detector.check(photo)
        answers.append((result.decision, result.score, time.perf_counter() - started))
    python = pl.DataFrame(answers, ["decision", "score", "seconds"], orient="row")
    python = python.with_columns(table["label"])
    report("Python", answers, python)
    file = scratch / "portable" / "detector.onnx"
    padlab.export_portable(arguments.detector, file, fast_operators=arguments.fast_operators)
    print(f"The file has {file.stat().st_size / 1e6:.1f} MB.")
    report("ONNX Runtime", list(in_onnx_runtime(file, photos)), python)
    folders = [file.parent]
    if arguments.against:
        folders.append(scratch / "other")
        folders[1].mkdir()
        shutil.copy(arguments.against, folders[1] / file.name)
    in_browser = in_chromium(folders, photos, arguments.threads)
    for folder, own in zip(folders, in_browser, strict=True):
        report(f"Chromium, {folder.name}", list(own), python)
    if arguments.against:
        ours, other = (statistics.median(answer[2] for answer in own) for own in in_browser)
        judge("times as fast as the other file", other / ours, least=1.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--detector", default="padlab-face")
    parser.add_argument("--fast-operators", action="store_true")
    parser.add_argument("--threads", action="store_true")
    parser.add_argument("--against", type=Path, help="another release's portable file")
    arguments = parser.parse_args()
    samples = padlab.load_samples(arguments.manifest)
    with tempfile.TemporaryDirectory() as scratch:
        against_python(arguments, samples.table, Path(scratch))


if __name__ == "__main__":
    main()
