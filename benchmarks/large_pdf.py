"""How an audit's PDF grows with the number of groups, on 30,000 synthetic scores.

    python benchmarks/large_pdf.py

Each audit runs in a new process, and judges two requirements. Exits 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

from audit_speed import prepare
from pypdf import PdfReader
from timing import judge, measure, processor

ROWS, FEW, MANY = 30_000, 25, 100
MOST_MEGABYTES = 500


def cost(groups: int) -> dict[str, float]:
    audit = [sys.executable, "-m", "padlab", "audit", "test.csv", "--dev", "dev.csv"]
    audit += ["--by", "group", "--require", "apcer=0.5", "--require", "bpcer=0.5", "--pdf", "a.pdf"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, ROWS, groups=groups)
        seconds, peak, _ = measure(audit, folder)
        pages = len(PdfReader(folder / "a.pdf").pages)
    print(f"{groups} groups: {pages} pages, {seconds:.1f} s, {peak / 1e6:.0f} MB")
    return {"pages": pages, "seconds": seconds, "megabytes": peak / 1e6}


def main() -> int:
    print(processor())
    few, many = cost(FEW), cost(MANY)
    met = [judge(f"growth in {what}", many[what] / few[what], most=MANY / FEW) for what in few]
    met.append(judge("megabytes", many["megabytes"], most=MOST_MEGABYTES))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
