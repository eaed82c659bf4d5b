import contextlib
import random
import re
from pathlib import Path

import pytest
from helpers import raises, refusal, succeed

import padlab.studies
from padlab.studies.study_file import BUILT_IN, parse_study, read_study
from padlab.support.errors import PadlabError

PAPERS = Path(padlab.studies.__file__).with_name("papers")
LBP = "[models.lbp]\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "models: Field required"),
        ("[models.lbp\n", "line 1"),
        ("sedes = [1]\n" + LBP, "sedes: There is no such key"),
        ("seeds = [-1]\n" + LBP, "seeds.0"),
        ("seeds = []\n" + LBP, "seeds: "),
        (LBP + "epoch = 3", "[models.lbp]: there is no setting 'epoch'"),
        (LBP + "epochs = 0", "[models.lbp] has a wrong setting (epochs"),
        (LBP + "[settings]\nseed = 3", "Use `seeds`"),
        (LBP + "[variants.a]\nhold_out = ['a=b']", "under [splits]"),
        ('[models."../up"]', "lower-case letters"),
        (LBP + "[splits.a]\neach = 'hold-out'\nhold_out = ['a=b']", "not both"),
        (LBP + "[splits.a]\nshares = [1, nan, 1]", "splits.a.shares.1"),
        (LBP + "model_options = { swin = '@nobody' }", "needs 'nobody'"),
        (LBP + "[models.b]\nexport = 'lbp'\nprecision = 'dq'\nepochs = 2", "`precision` alone"),
        (
            LBP + "first_split_only = true\n[models.b]\nexport = 'lbp'\nprecision = 'dq'",
            "every split",
        ),
        (
            "[models.a]\nmodel_options = {x = '@b'}\n[models.b]\nmodel_options = {x = '@a'}",
            "circle",
        ),
        ("optional_variants = ['b']\n" + LBP + "[variants.a]\n[variants.c]", "some of the"),
        ("optional_variants = ['a']\n" + LBP + "[variants.a]", "but not all"),
        (LBP + "model_options = { a = nan }", "a finite number"),
        ("a = " + "[" * 5000, "is not TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(PadlabError, match="mine.toml.*" + re.escape(said)):
        parse_study(text, "mine.toml")


def test_a_model_comes_after_those_that_it_needs():
    text = (
        "[models.c]\nexport='b'\nprecision='dq'\n[models.b]\nmodel_options={swin='@a'}\n[models.a]"
    )
    assert parse_study(text, "").in_order() == ["a", "b", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "s.toml").write_bytes('title = "Caméras"\r\n[models.lbp]\r\n'.encode(encoding))
    assert read_study(str(tmp_path / "s.toml")).title == "Caméras"


def test_a_file_that_is_no_text_is_refused(tmp_path):
    (tmp_path / "s.toml").write_bytes(bytes(range(256)) * 4)
    with raises("bad_encoding", "UTF-8"):
        read_study(str(tmp_path / "s.toml"))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_study_prints_a_file_that_takes_one_more_model(name):
    printed = succeed("study", name, "--print-toml").out
    assert parse_study(printed, name) == read_study(name)
    longer = parse_study(printed + "[models.mine]\nmodel = 'mine.py:build'", name)
    assert list(longer.models) == [*read_study(name).models, "mine"]
    assert "--print-toml" in refusal(
        "study", name, "--print-toml", "--epochs", "2", code="conflicting_options"
    )


def test_an_unknown_study_lists_the_built_in_ones():
    with raises("unknown_name", "cross-dataset, oulu-npu"):
        read_study("fairness")


VALUES = (
    *("0", "-1", "1e999", "nan", "true", "''", "'@'", "'@colfig'", "'@lbp'", "'é\\n'", "[]", "{}"),
    *("[[1]]", "[1, 'a']", "{ a = { b = 1 } }", "{ swin = 3 }", "1979-05-27", "9" * 5000),
)


def mutated(rng, lines):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(lines)), rng.choice(lines)
        cut = rng.randint(0, len(lines[at]))
        lines[at] = rng.choice(
            [
                "",
                other,
                f"{lines[at].partition('=')[0]}= {rng.choice(VALUES)}",
                f"{other.partition('=')[0]}= {rng.choice(VALUES)}",
                lines[at][:cut] + rng.choice("\0\"'[]{}.=#@\\é") + lines[at][cut + 1 :],
            ]
        )
    return "\n".join(lines)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_damaged_file_is_refused_or_gives_a_study_that_can_be_ordered(name):
    rng = random.Random(0)
    lines = [
        line for line in (PAPERS / BUILT_IN[name] / "study.toml").read_text().splitlines() if line
    ]
    read = 0
    for _ in range(600):
        with contextlib.suppress(PadlabError):
            study = parse_study(mutated(rng, lines), name)
            order = study.in_order()
            assert sorted(order) == sorted(study.models)
            for place, model in enumerate(order):
                assert set(study.models[model].needs) <= set(order[:place])
            read += 1
    assert 30 < read < 570
