"""How long one verdict takes on large photos, on clips and from a cold start.

    python benchmarks/latency.py PHOTO [--detector padlab-face]

PHOTO is a 640 × 480 JPEG of a live face. The large inputs are made from it by enlarging it and
adding a sensor's grain, so that they are as costly to decode as a phone's. Each time is given as a
multiple of a check of PHOTO itself, through the same interface. Exits 1 if a target is missed.
"""

import argparse
import io
import statistics
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

import av
import cv2
import httpx
import numpy as np
import pillow_heif
from PIL import Image
from timing import judge, measure, processor, seconds_for

import padlab
from padlab.runtime.imaging.decode import decode_image
from padlab.server.app import create_app
from padlab.server.listening import address_of, http_server, listen
from padlab.server.settings import ServiceSettings

SMALL = "640 × 480 JPEG"
MOST_TIMES = {"12-megapixel JPEG": 1.5, "12-megapixel HEIC": 8, "5-second 1080p clip": 10}
MOST_TIMES_COLD = 10


def grainy(pixels, size, rng):
    large = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    return cv2.add(large, rng.integers(0, 6, (*size[::-1], 1), np.uint8).repeat(3, axis=2))


def clip(pixels, rng):
    """H.264 at 12 Mbit/s, with a key frame each second and no B-frames, as many phones record."""
    file, wide = io.BytesIO(), [grainy(pixels[60:420], (1960, 1100), rng) for _ in range(3)]
    with av.open(file, "w", format="mp4") as output:
        options = {"preset": "ultrafast", "coder": "1", "g": "30", "b": "12M"}
        stream = output.add_stream("libx264", 30, options, width=1920, height=1080)
        for number in range(150):
            shift = round(20 + 19 * np.sin(number / 20))
            frame = np.ascontiguousarray(wide[number % 3][shift // 2 :, shift:][:1080, :1920])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        output.mux(stream.encode())
    return file.getvalue()


def captures(photo, folder):
    """They are kept in the folder, since HEIC is slow to encode."""
    pixels, rng = decode_image(photo), np.random.default_rng(0)
    files = dict(zip(MOST_TIMES, (folder / n for n in ("a.jpg", "a.heic", "a.mp4")), strict=True))
    jpeg, heic, video = files.values()
    if not video.exists():
        large = Image.fromarray(grainy(pixels, (4032, 3024), rng))
        large.save(jpeg, quality=92)
        settings = {"quality": 62, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}
        pillow_heif.from_pillow(large).save(heic, **settings)
        video.write_bytes(clip(pixels, rng))
    return {SMALL: photo, **files}


def in_turns(calls, rounds=7):
    """The median milliseconds. Each call is warmed up just before it is timed."""
    times = [[(call(), seconds_for(call))[1] for call in calls.values()] for _ in range(rounds)]
    medians = (1000 * statistics.median(own) for own in zip(*times, strict=True))
    return dict(zip(calls, medians, strict=True))


def report(interface, ms):
    print(f"{interface}: " + ", ".join(f"{name} {own:.0f} ms" for name, own in ms.items()))
    return [judge(name, ms[name] / ms[SMALL], most=most) for name, most in MOST_TIMES.items()]


def over_http(detector, contents):
    settings = ServiceSettings(port=0)
    listener, server = listen(settings), http_server(create_app(detector, settings))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    with httpx.Client(base_url=address_of(listener), trust_env=False, timeout=60) as client:
        calls = {n: partial(client.post, "/v1/check", content=own) for n, own in contents.items()}
        ms = in_turns(calls, rounds=3)
    server.should_exit = True
    return ms


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", type=Path)
    parser.add_argument("--detector", default="padlab-face")
    parser.add_argument("--keep", type=Path, help="a folder to keep the large inputs in")
    arguments = parser.parse_args()
    print(processor())
    with tempfile.TemporaryDirectory() as scratch:
        files = captures(arguments.photo.absolute(), (arguments.keep or Path(scratch)).absolute())
        contents = {name: path.read_bytes() for name, path in files.items()}
        detector = padlab.Detector.load(arguments.detector)
        for name, content in contents.items():
            print(f"{name}, {len(content) / 1e6:.2f} MB: {detector.check(content).decision}")
        calls = {name: partial(detector.check, content) for name, content in contents.items()}
        heic = contents["12-megapixel HEIC"]
        calls["libheif alone"] = lambda: pillow_heif.open_heif(io.BytesIO(heic)).data
        ms = in_turns(calls)
        met = report("Python", ms) + report("HTTP", over_http(detector, contents))
        command = [sys.executable, "-m", "padlab", "score", arguments.detector]
        cold = in_turns(
            {name: partial(measure, [*command, path], Path.cwd()) for name, path in files.items()},
            rounds=2,
        )
    print("padlab score: " + ", ".join(f"{name} {own:.0f} ms" for name, own in cold.items()))
    met.append(judge("cold start", cold[SMALL] / ms[SMALL], most=MOST_TIMES_COLD))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
