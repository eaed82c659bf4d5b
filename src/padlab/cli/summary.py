"""The last lines of a run."""

from pathlib import Path

from padlab.auditing.result import Audit
from padlab.cli.console import as_typed
from padlab.progress import printable
from padlab.report.terminal import print_answers, print_summary
from padlab.report.wording import sources
from padlab.runs.folder import RunFolder


def print_run_summary(audit: Audit, out: Path, try_on: str = "YOUR_PHOTO.jpg") -> None:
    folder = RunFolder(out)
    print()
    for warning in audit.caveats:
        print(printable(warning), end="\n\n")
    print_answers({"": audit})
    for warning in audit.notes:
        print(printable(warning), end="\n\n")
    print("On dev:" if audit.on_dev else "On the test set:")
    print_summary(audit)
    if (bpcer := audit.overall.bpcer).rests_on_few:
        people = sources(bpcer, audit.overall.stand_in)
        print(f"The intervals are wide because the bona fide come from {people}.")
    print(printable(f"\nReport:   {folder.report}\nDetector: {folder.detector}"))
    print(printable(f"Next:     padlab score {as_typed(folder.detector)} {try_on}"))
