"""What a liveness session costs the service: its frames and its CPU time, on loopback.

    python benchmarks/session_service.py RECORDING [--store redis://HOST]

RECORDING is a video of a head that turns both ways. It is steered to obey the prompts, in real
time, and sent as JPEG frames. CPU time is that of the service's process alone.
"""

import argparse
import io
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

import httpx
from PIL import Image
from service import service

from padlab import Detector

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from steering import Steered, recording, route, turns_of


def jpeg(pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90)
    return file.getvalue()


def play(client: httpx.Client, camera: Steered, user: str, rate: float) -> tuple[str, int, float]:
    """Run one session, and return its decision, its number of frames and its seconds."""
    opened = client.post("/v1/sessions", json={"user": user}).raise_for_status().json()
    path, headers = f"/v1/sessions/{opened['id']}", {"Authorization": f"Bearer {opened['token']}"}
    started, prompt, frames = time.monotonic(), "look", 0
    while prompt != "done":
        taken = time.monotonic()
        answer = client.post(
            f"{path}/frames", content=camera.frame(taken - started), headers=headers
        )
        prompt, frames = answer.raise_for_status().json()["prompt"], frames + 1
        camera.hear(prompt, time.monotonic() - started)
        time.sleep(max(0.0, taken + 1 / rate - time.monotonic()))
    decision = client.get(path).json()["decision"]
    client.delete(path)
    return decision, frames, time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--store")
    parser.add_argument("--sessions", type=int, default=5)
    parser.add_argument("--rate", type=float, default=5, help="frames a second")
    arguments = parser.parse_args()

    pictures, rate = recording(arguments.recording)
    stops = route(turns_of(Detector.load(threads=1), pictures))
    frames = [jpeg(picture) for picture in pictures]
    options = ["--store", arguments.store] if arguments.store else []
    with (
        service(Path("padlab-face"), *options) as (port, process),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):

        def cpu_seconds() -> float:
            return sum(process.cpu_times()[:2])

        def check() -> None:
            assert client.post("/v1/check", content=frames[stops["look"]]).json()["scored"]

        check()
        before = cpu_seconds()
        for _ in range(10):
            check()
        between = cpu_seconds()
        played = [
            play(client, Steered(frames, rate, stops), f"benchmark {time.time()}", arguments.rate)
            for _ in range(arguments.sessions)
        ]
        cost, check_cost = (cpu_seconds() - between) / len(played), (between - before) / 10

    decisions, counts, seconds = zip(*played, strict=True)
    length = statistics.mean(seconds)
    print(f"decisions: {dict(Counter(decisions))}")
    print(f"a session: {statistics.mean(counts):.0f} frames in {length:.1f} s")
    print(f"CPU: {cost:.2f} s a session, or {cost / check_cost:.1f} checks of {check_cost:.3f} s")
    print(f"that is one core's time for {length / cost:.1f} sessions at once")


if __name__ == "__main__":
    main()
