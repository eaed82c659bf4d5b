"""The service against the library: throughput, scores, errors and memory, all on loopback.

    python benchmarks/service.py DETECTOR IMAGES

The library is timed before and after the service, with as many threads as the service has workers.
Both get the same encoded images from memory. The clients share the cores with the service. The
library is also timed on one thread, which shows whether more workers use more cores.
"""

import argparse
import http.client
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from padlab import Detector
from padlab.data.folders import list_captures
from padlab.runtime.imaging.video import is_video_name, spread
from padlab.server.settings import ServiceSettings

LEAST_SHARE = 0.9
LEAST_SCALING = 0.8
MOST_GROWTH = 0.05


def rate(loop: Callable[[Iterator[int]], None], threads: int, seconds: float) -> float:
    """Each thread draws numbered turns until the time is up. Returns the turns a second."""
    turns, started = itertools.count(), time.perf_counter()

    def own_turns() -> Iterator[int]:
        while time.perf_counter() - started < seconds:
            yield next(turns)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(loop, [own_turns() for _ in range(threads)]))
    return next(turns) / (time.perf_counter() - started)


@contextmanager
def service(detector: Path, *options: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "padlab", "serve", str(detector), "--port", "0", *options]
    environment = os.environ | {"PADLAB_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            line = process.stderr.readline()
            if "http://127.0.0.1:" not in line:
                sys.exit(line + process.stderr.read())
            yield int(line.rsplit(":", 1)[1].strip("/\n")), psutil.Process(process.pid)
        finally:
            process.terminate()


def load_service(
    detector: Path, images: list[bytes], expected: list[float | None], clients: int, seconds: float
) -> dict[str, object]:
    statuses, latencies, memory, differing = [], [], [], []
    with service(detector) as (port, process):

        def client(turns: Iterator[int]) -> None:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                for turn in turns:
                    started = time.perf_counter()
                    connection.request("POST", "/v1/check", images[turn % len(images)])
                    response = connection.getresponse()
                    body = response.read()
                    latencies.append(time.perf_counter() - started)
                    statuses.append(response.status)
                    if response.status == 200:
                        differing.append(json.loads(body)["score"] != expected[turn % len(images)])
                    if turn % 10 == 0:
                        memory.append(process.memory_info().rss / 1e6)

        rate(client, clients, 2)
        for warm_up in (statuses, latencies, memory, differing):
            warm_up.clear()
        requests_a_second = rate(client, clients, seconds)
    quarter = max(1, len(memory) // 4)
    return {
        "rate": requests_a_second * statuses.count(200) / len(statuses),
        "statuses": Counter(statuses),
        "differing": sum(differing),
        "latency": statistics.median(latencies),
        "memory": (statistics.median(memory[:quarter]), statistics.median(memory[-quarter:])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("images", type=Path, help="a folder; 100 of its images are used")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()

    names = [name for name in list_captures(arguments.images) if not is_video_name(name)]
    images = [(arguments.images / names[i]).read_bytes() for i in spread(len(names), 100)]
    settings = ServiceSettings()
    detector = Detector.load(arguments.detector, threads=settings.threads)
    expected = [detector.check(image).score for image in images]

    def library(turns: Iterator[int]) -> None:
        for turn in turns:
            detector.check(images[turn % len(images)])

    alone = rate(library, 1, arguments.seconds / 2)
    before = rate(library, settings.workers, arguments.seconds / 2)
    served = load_service(
        arguments.detector, images, expected, arguments.clients, arguments.seconds
    )
    after = rate(library, settings.workers, arguments.seconds / 2)

    together = max(before, after)
    share, scaling = served["rate"] / together, together / (alone * settings.workers)
    early, late = served["memory"]
    statuses, differing = served["statuses"], served["differing"]
    print(f"{detector.spec.model}, {detector.spec.precision}; {settings.workers} workers")
    print(f"library: {before:.1f} checks a second before, {after:.1f} after")
    print(f"service: {served['rate']:.1f} a second, median wait {1000 * served['latency']:.0f} ms")
    targets = {
        f"throughput: {share:.0%} of the library's better run": share >= LEAST_SHARE,
        f"each worker of the library: {scaling:.0%} of one alone": scaling >= LEAST_SCALING,
        f"scores: {differing} of {statuses[200]} differ from the library's": differing == 0,
        f"statuses: {dict(statuses)}": set(statuses) <= {200, 503},
        f"memory: {early:.0f} MB in the first quarter, {late:.0f} MB in the last": (
            late <= early * (1 + MOST_GROWTH)
        ),
    }
    for line, met in targets.items():
        print(f"{'met' if met else 'MISSED':<7}{line}")
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
