"""The manual's page of keys explains each key that padlab stores, and no key that it does not."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from study_folders import counted, facts, write_cells

import padlab
from padlab.runs.settings import RunSettings
from padlab.runtime.spec import DetectorSpec
from padlab.studies.write_report import write_report

PAGE = (Path(__file__).parents[2] / "docs/json-files.md").read_text(encoding="utf-8")
TABLES = re.findall(r"(?m)^\| key \| meaning \|\n\| --- \| --- \|\n((?:\|.*\n)+)", PAGE)
ROWS = [re.findall(r"(?m)^\| (.*?) \| (.+) \|$", table) for table in TABLES]


def words(text):
    return set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", text))))


KEYS_OF_TABLES = [words(" ".join(keys for keys, _ in rows)) for rows in ROWS]
KEYS_OF_ROWS = [words(" ".join(row)) for rows in ROWS for row in rows]
KEYED_BY_NAME = {*re.findall(r"(\w+)\.[A-Z]+\b", PAGE), "real_attacks", "intervals"}


def objects(value, keyed_by_name=False):
    """The keys of each object in a file, unless they are names from the user's data."""
    if isinstance(value, list):
        for item in value:
            yield from objects(item)
    elif isinstance(value, dict):
        yield from [] if keyed_by_name else [set(value)]
        for key, item in value.items():
            if key == "gap_reductions":  # Its first two levels are names.
                item = [own for by_detector in item.values() for own in by_detector.values()]
            yield from objects(item, not keyed_by_name and key in KEYED_BY_NAME)


def objects_of_model(model):
    """A model's own fields cover the parts that one stored file leaves empty."""
    schema = model.model_json_schema()
    return [set(part["properties"]) for part in (schema, *schema["$defs"].values())]


def score_table(people):
    """The detector declines the live captures of one site, whose rooms are mostly dim."""
    rows = []
    for n in people:
        site = "abc"[n % 3]
        person = {"subject": f"p{n}", "site": site}
        person["room"] = "dim" if site == "a" and n % 4 else "lit"
        for label in ("live", "print"):
            declined = label == "live" and site == "a"
            rows += [
                person
                | {"path": f"{n}-{label}-{attempt}-{frame}", "label": label}
                | {"video": f"{n}-{label}-{attempt}", "transaction": label, "attempt": attempt}
                | {"score": None if declined else 0.2 + 0.6 * (label == "live") + n / 1000}
                | {"code": "too_dark" if declined else None, "seconds": 0.1}
                | {"instrument": "sheet" if label == "print" else None}
                for attempt in (1, 2)
                for frame in (1, 2)
            ]
    return pl.DataFrame(rows, infer_schema_length=None)


@pytest.fixture(scope="module")
def stored(tiny_run, tmp_path_factory):
    """The keys of each object in files that use every part of their formats."""
    out, test = tmp_path_factory.mktemp("stored"), score_table(range(60))
    dev = pl.concat([score_table(range(60, 90)), test.tail(1)])
    own = {"group_column": "site", "group_thresholds": {"a": 0.5}}
    audit = padlab.audit(
        test, dev=dev, by=["site", "auto"], require="bpcer=0.1", declined="too_dark", **own
    )
    pair = [padlab.Candidate(name, test, threshold=0.5) for name in ("first", "second")]
    comparison = padlab.compare(pair, by=["site", "room"], require="bpcer=0.1")
    cell = {("s", "m", 0): [counted("a", None, 1, 9), counted("a", "print", 1, 9)]}
    write_report(write_cells(out, cell, {"s": facts()}))
    files = [
        out / "study.json",
        *(tiny_run / name for name in ("audit.json", "run.json", "detector/detector.json")),
    ]
    contents = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    contents += [audit.to_dict(), comparison.to_dict()]
    return [*objects(contents), *objects_of_model(DetectorSpec), *objects_of_model(RunSettings)]


def test_one_table_or_one_row_explains_all_the_keys_of_each_object(stored):
    explained = [*KEYS_OF_TABLES, *KEYS_OF_ROWS]
    missing = {frozenset(min((keys - own for own in explained), key=len)) for keys in stored}
    assert missing == {frozenset()}


def test_each_key_on_the_page_is_stored(stored):
    listed = {key for keys in KEYS_OF_TABLES for key in keys if not key.isupper()}
    assert listed - set().union(*stored) == {"details"}  # Only a saved report has it.
