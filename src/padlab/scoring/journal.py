"""The answers that a function has given so far, kept so that no capture is sent twice."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from padlab.scoring.function import Answer, UserDetector
from padlab.support.errors import PadlabError
from padlab.support.options import option


class Journal:
    """The journal has one line of JSON for each answer, and lies beside the score table."""

    def __init__(self, out: Path, detector: UserDetector) -> None:
        self.path = out.with_name(f"{out.name}.progress")
        self._source = {"function": detector.name, "digest": detector.digest}

    def read(self) -> dict[str, Answer]:
        """Return the saved answers by capture. A capture that was retried gets its last answer."""
        answers = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            # A power cut may leave half a line.
            with suppress(ValueError):
                entry = json.loads(line)
                answers[entry["capture"]] = answer = Answer(**entry["answer"])
                # A function that has only ever failed may be fixed, since no answers get mixed.
                if not (answer.failed or self._source.items() <= entry.items()):
                    raise self._of_another(entry["function"])
        return answers

    def _of_another(self, saved: str) -> PadlabError:
        own = self._source["function"]
        difference = "as it was before its code changed" if saved == own else f"not of {own}"
        return PadlabError(
            f"{self.path} holds the answers of {saved}, {difference}, and one table cannot mix "
            f"the two. Undo the change, choose another {option('out')}, or pass "
            f"{option('overwrite', True)} to start again.",
            "input_changed",
        )

    def add(self, capture: str, answer: Answer) -> None:
        entry = {**self._source, "capture": capture, "answer": asdict(answer)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        with self.path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")
            file.flush()
            os.fsync(file.fileno())

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
