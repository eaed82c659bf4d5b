"""Each public name documents its parameters and its result, and has an example that runs."""

import doctest
import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest
from helpers import SHARED

import padlab
from padlab.data.reading import Reading

METHODS = (
    *("Detector.load", "Detector.check", "Detector.score", "Detector.embed"),
    *("Run.load", "Run.scores", "Run.export", "Samples.to_frame"),
    *("Audit.to_dict", "Audit.to_frame", "Audit.plot_det", "Audit.save", "Audit.save_pdf"),
)
TOP = [name for name in dir(padlab) if name not in ("metrics", "__version__")]
NAMES = [*TOP, *METHODS, *(f"metrics.{name}" for name in padlab.metrics.__all__)]
each_name = pytest.mark.parametrize("name", NAMES)


def sections(name):
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(attrgetter(name)(padlab)))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def names_in(section):
    lines = re.findall(r"(?m)^([\w*, ]+?)(?: :.*)?$", section)
    return {word for line in lines if line[0] != " " for word in line.split(", ")}


@each_name
def test_each_parameter_and_the_result_is_described(name):
    thing, found = attrgetter(name)(padlab), sections(name)
    if inspect.isclass(thing):
        assert issubclass(thing, Exception) or found.keys() & {"Attributes", "Parameters"}
        return
    signature, described = inspect.signature(thing), names_in(found.get("Parameters", ""))
    shared = set(Reading.__annotations__) if "**reading" in described else set()
    assert described - {"**reading"} == set(signature.parameters) - {"self"} - shared
    assert ("Returns" in found) == (signature.return_annotation is not None)


@each_name
def test_the_example_runs_and_prints_what_it_shows(name, a_readers_folder):
    text = sections(name)["Examples"]
    if re.search(r"padlab-face|load\(\)|describe\(", text) and not SHARED.is_dir():
        pytest.skip("the face finder is not here")
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_the_manual_lists_every_public_name():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}" not in page] == []
