"""A researcher's own network, options and loss in a study."""

import json
import sys
from pathlib import Path

import pytest
from helpers import read_rows, refusal, succeed

import padlab
from padlab.data.samples import DataSource
from padlab.studies.grid import Choices, build_grid
from padlab.studies.study_file import parse_study, read_study
from padlab.support.files import file_digest

NETWORK = """
from torch import nn

def build(width=8):
    return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, width))

def broken():
    raise Exception("no such layer")
"""
TINY = ("--set", "size=32", "--set", "roi=none", "--epochs", "1")
GROUP_DRO = Path(__file__).parents[2] / "examples/group_dro.py"


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(NETWORK)
    return tmp_path / "mine.py"


def cells_of(study, manifest, **choices):
    described = parse_study(study, "s") if "[" in study else read_study(study)
    return build_grid(described, DataSource(paths=(manifest,)), Choices(**choices)).design.cells


def test_an_added_model_gets_the_papers_recipe_and_leaves_the_other_cells_alone(manifest, mine):
    usual = cells_of("finger-devices", manifest)
    cells = cells_of("finger-devices", manifest, models=[f"{mine}:build", "dino"])
    own = [cell for cell in cells if cell.model == "mine-build"]
    assert [cell for cell in cells if cell.model not in ("mine-build", "dino")] == list(usual)
    assert len(cells) == len(usual) + 4
    assert [(c.split, c.label, c.settings.epochs, c.settings.optimiser) for c in own] == [
        (device, "mine.py:build", 20, "adam") for device in "ab"
    ]


@pytest.mark.parametrize("other", ["swin-t", "mine-build"])
def test_naming_a_model_of_the_study_as_well_narrows_it(manifest, mine, other):
    cells = cells_of("finger-devices", manifest, models=[f"{mine}:build", other])
    assert {cell.model for cell in cells} == {"mine-build", other}


def test_the_face_study_compares_an_added_model_with_its_own(stand_ins, manifest, mine, tmp_path):
    own = ("--model", f"{mine}:build", "--model-option", "width=5", "--model", "resnet18")
    few = ("--group", "tone", "--seed", "0", "--variant", "plain", *TINY)
    said = succeed("study", "face-fairness", manifest, "--out", tmp_path / "out", *own, *few).out
    assert "mine.py:build: " in said
    overall = read_rows(tmp_path / "out/tables/table-1.csv")
    assert [row["Model"] for row in overall] == ["mine.py:build", "ResNet18"]
    cell = tmp_path / "out/cells/zero-shot/mine-build/plain/seed-0"
    assert padlab.Run.load(cell).settings.model_options == {"width": 5}
    assert json.loads((cell / "cell.json").read_text())["parameters"] == 49 * 5 + 2 * 6


@pytest.mark.parametrize(
    ("typed", "code", "said"),
    [
        (("--model", "{}:absent"), "bad_function", "'absent'"),
        (("--model", "{}:build", "--model-option", "depth=2"), "unknown_name", "width"),
        (("--model", "{}:build", "--model-option", "width=@nobody"), "unknown_name", "'nobody'"),
        (
            ("--model", "{}:build", "--model", "{0.parent}/./mine.py:build"),
            "repeated_name",
            "'mine-build'",
        ),
        (("--model-option", "width=2"), "unused_option", "--model-option"),
        (("--model", "mine.py"), "unknown_name", "FILE.py:FUNCTION"),
    ],
)
def test_a_mistake_in_an_added_model_is_refused_first(manifest, mine, tmp_path, typed, code, said):
    options = [word.format(mine) for word in typed]
    assert said in refusal(
        "study", "finger-devices", manifest, "--out", tmp_path / "o", *options, code=code
    )
    assert not (tmp_path / "o").exists()


def test_a_network_that_cannot_be_built_fails_its_own_cell_alone(manifest, mine, tmp_path):
    (tmp_path / "s.toml").write_text("[models.lbp]")
    command = ("study", tmp_path / "s.toml", manifest, "--out", tmp_path / "o", *TINY)
    assert "1 of 2" in refusal(*command, "--model", f"{mine}:broken", code="cell_failed")
    assert "no such layer" in next((tmp_path / "o").rglob("failure.txt")).read_text()


def test_a_loss_with_a_memory_starts_afresh_in_each_cell(manifest, mine, tmp_path):
    (tmp_path / "s.toml").write_text(
        f"group = 'tone'\n[models.mine]\nmodel = '{mine}:build'\nloss = '{GROUP_DRO}:loss'\n"
        "batch_size = 8\nprecision = 'fp32'\n[variants.first]\n[variants.second]"
    )
    succeed("study", tmp_path / "s.toml", manifest, "--out", tmp_path / "o", *TINY)
    first, second = (path.read_text() for path in (tmp_path / "o").rglob("scores-test.csv"))
    assert first == second


@pytest.mark.parametrize("setting", ["model", "loss", "augmentation"])
def test_a_cell_changes_with_the_code_that_its_file_imports(manifest, mine, setting, monkeypatch):
    monkeypatch.delitem(sys.modules, "own_sizes", raising=False)
    mine.write_text("from own_sizes import WIDTH\n" + NETWORK)
    sizes = mine.with_name("own_sizes.py")
    sizes.write_text("WIDTH = 8")
    study = f"[models.resnet18]\n{setting} = '{mine}:build'"
    before = cells_of(study, manifest)[0].identity
    mine.with_name("unrelated.py").write_text("WIDTH = 9")
    assert cells_of(study, manifest)[0].identity == before
    sizes.write_text("WIDTH = 9")
    after = cells_of(study, manifest)[0].identity
    changed = [key for key in after if after[key] != before[key]]
    assert changed == ["the code that mine.py:build imports"]


def test_a_cell_changes_with_a_file_that_an_option_names(manifest, mine):
    start = mine.with_name("start.pt")
    study = f"[models.mine]\nmodel = '{mine}:build'\nmodel_options = {{ width = '{start}' }}"
    identities = []
    for content in (b"first", b"second"):
        start.write_bytes(content)
        identities.append(cells_of(study, manifest)[0].identity)
    assert identities[0] != identities[1]


def test_a_cell_that_uses_nothing_new_has_the_identity_that_0_3_0_gave_it(manifest, mine):
    study = f"[splits.s]\nshares = [5, 3, 2]\n[models.mine]\nmodel = '{mine}:build'"
    identity = cells_of(study, manifest)[0].identity
    assert identity.pop("the code of mine.py:build") == file_digest(mine)[:16]
    assert identity["shares"] == "[0.6, 0.2, 0.2]"  # The split itself is hashed with the data.
    assert " ".join(sorted(identity)) == (
        "by capture_checks enhance from_scratch group_column group_contrasts group_thresholds "
        "hold_out modality model model_options no_test operating_point padlab precision "
        "random_weights require roi seed shares stretch the data or its split"
    )
