"""What the benchmarks share: timing in turns, and printing a figure beside its target."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from padlab.support.cores import usable_cores


def processor() -> str:
    about = Path("/proc/cpuinfo")
    if not about.exists():
        return f"{platform.processor()}, {usable_cores()} cores"
    fields = dict(
        line.split("\t: ", 1) for line in about.read_text().splitlines() if "\t: " in line
    )
    name, flags = (fields.get(key, "") for key in ("model name", "flags\t"))
    has = [flag for flag in ("avx512_vnni", "avx512_bf16", "amx_int8") if flag in flags.split()]
    return ", ".join([name or platform.machine(), f"{usable_cores()} cores", *has])


def medians(calls: Mapping[str, Callable[[], object]], rounds: int = 12) -> dict[str, float]:
    """In milliseconds. The calls take turns, so that a slow spell falls on all of them."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.05)  # the last library's threads stop spinning
            call()
            call()
            times[name] += [1000 * seconds_for(call) for _ in range(4)]
    return {name: statistics.median(values) for name, values in times.items()}


def lowest_deciles(calls: Mapping[str, Callable[[], object]], rounds: int = 80) -> dict[str, float]:
    """As `medians`, but steady enough on a shared machine to show a few per cent."""
    times = [[1000 * seconds_for(call) for call in calls.values()] for _ in range(rounds)]
    deciles = (statistics.quantiles(own, n=10)[0] for own in zip(*times, strict=True))
    return dict(zip(calls, deciles, strict=True))


def seconds_for(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def measure(command: Sequence[str | Path], folder: Path) -> tuple[float, int, str]:
    """A new process's seconds, peak bytes and output."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        return seconds, usage.ru_maxrss * 1024, out.read()


def judge(
    what: str, value: float, *, least: float | None = None, most: float | None = None
) -> bool:
    target = f"at least {least:,}" if least else f"at most {most:,}"
    met = value >= least if least else value <= most
    print(f"  {what}: {value:,.2f} ({target}: {'met' if met else 'MISSED'})", flush=True)
    return met
