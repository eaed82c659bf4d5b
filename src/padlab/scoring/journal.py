"""The answers that a function has given so far, kept so that no capture is sent twice."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from padlab.scoring.function import Answer
from padlab.support.errors import PadlabError
from padlab.support.options import option


class Journal:
    """The journal has one line of JSON for each answer, and lies beside the score table."""

    def __init__(self, out: Path, function: str) -> None:
        self.path, self._function = out.with_name(f"{out.name}.progress"), function

    def read(self) -> dict[str, Answer]:
        """Return the saved answers by capture. A capture that was retried gets its last answer."""
        answers = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            # A power cut may leave half a line.
            with suppress(ValueError):
                entry = json.loads(line)
                if entry["function"] != self._function:
                    raise PadlabError(
                        f"{self.path} holds the answers of {entry['function']}, not of "
                        f"{self._function}. Choose another {option('out')}, or pass "
                        f"{option('overwrite', True)} to start again."
                    )
                answers[entry["capture"]] = Answer(**entry["answer"])
        return answers

    def add(self, capture: str, answer: Answer) -> None:
        entry = {"function": self._function, "capture": capture, "answer": asdict(answer)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        with self.path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")
            file.flush()
            os.fsync(file.fileno())

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
