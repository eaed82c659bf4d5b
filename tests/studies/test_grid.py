import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import raises, read_rows, write_captures, write_rows

import padlab
from padlab.data.samples import DataSource
from padlab.models import registry
from padlab.studies.grid import Choices, build_grid
from padlab.studies.study_file import parse_study, read_study
from padlab.support.files import file_digest
from padlab.support.options import command_line


def grid_of(study, manifest, **choices):
    described = parse_study(study, "s") if "[" in study or "=" in study else read_study(study)
    with command_line():
        return build_grid(described, DataSource(paths=(manifest,)), Choices(**choices))


def values(table, column, *sides):
    return set(table.filter(pl.col("split").is_in(sides))[column])


def changed_manifest(manifest, folder, change):
    rows = [{**row, "source_root": str(manifest.parent)} for row in read_rows(manifest)]
    return write_rows(folder / "changed.csv", change(rows))


def test_the_face_study_has_the_papers_recipe(manifest):
    design = grid_of("face-fairness", manifest, group="tone").design
    assert len(design.cells) == 4 * 2 * 3
    recipes = {
        (s.epochs, s.optimiser, s.learning_rate, s.weight_decay, s.schedule, s.precision)
        for s in (cell.settings for cell in design.cells if cell.model != "lbp")
    }
    assert recipes == {(50, "adamw", 1e-4, 0.05, "cosine", "fp32")}
    assert {c.model for c in design.cells if c.settings.group_thresholds} == {"lbp"}
    assert {c.settings.enhance for c in design.cells} == {"none", "clahe"}
    assert "optimiser, schedule do not apply to lbp" in design.notes[0]
    assert "No tone is AF" in design.notes[1]


def test_a_variant_that_is_not_in_the_paper_runs_only_when_named(manifest):
    def cells(*variants):
        return grid_of("face-fairness", manifest, group="tone", variants=variants).design.cells

    assert {cell.variant for cell in cells()} == {"plain", "by-group"}
    assert {(c.variant, c.settings.balance) for c in cells("balanced")} == {("balanced", "tone")}
    assert {cell.variant for cell in cells("*")} == {"plain", "by-group", "balanced"}


def test_a_shared_recipe_does_not_weaken_the_lbp_baseline(manifest):
    study = """
        settings = { learning_rate = 1e-6 }
        models = { resnet18 = {}, lbp = {}, longer = { model = "lbp", epochs = 30 } }
    """
    cells = grid_of(study, manifest, settings={"epochs": 1}).design.cells
    recipes = [(cell.settings.epochs, cell.settings.learning_rate) for cell in cells]
    assert recipes == [(1, 1e-6), (None, None), (30, None)]
    with raises("unused_option"):
        grid_of(study, manifest, models=["longer"], settings={"epochs": 1})


def test_later_layers_win_and_tables_merge(manifest):
    study = """
        settings = { epochs = 1, batch_size = 2, size = 32, model_options = { attention = "off" } }
        models.colfig = { epochs = 2, batch_size = 3, model_options = { residual = "off" } }
        variants.v = { batch_size = 4, size = 64 }
        seeds = [7]
    """
    (cell,) = grid_of(study, manifest, settings={"size": 96}).design.cells
    assert (cell.settings.epochs, cell.settings.batch_size, cell.settings.size) == (2, 4, 96)
    assert cell.settings.model_options == {"attention": "off", "residual": "off"}
    assert cell.name == "default/colfig/v/seed-7"


def test_narrowing_keeps_what_a_model_needs(manifest):
    design = grid_of("finger-devices", manifest, models=["ColFig"], splits=["b"], seeds=[3]).design
    assert [cell.name for cell in design.cells] == [
        f"b/{model}/default/seed-3" for model in ("swin-t", "colfig-fp32", "colfig")
    ]
    with raises("unknown_name", "--model swim") as caught:
        grid_of("finger-devices", manifest, models=["swim"])
    assert "mobilenetv3-large" in str(caught.value)


@pytest.mark.parametrize("seed", range(4))
def test_no_device_tests_a_subject_that_any_device_trained_on(manifest, seed):
    study = (
        f"group='device'\n[splits.s]\neach='train-on'\nshares=[5,3,2]\nseed={seed}\n[models.lbp]"
    )
    tables = {name: s.samples.table for name, s in grid_of(study, manifest).splits.items()}
    for device, table in tables.items():
        assert values(table, "device", "train", "dev") == {device}
        assert values(table, "device", "test") == {"a", "b"}
        assert [len(values(table, "subject", side)) for side in ("train", "dev", "test")] == [
            5,
            3,
            2,
        ]
        for other in tables.values():
            assert not values(table, "subject", "test") & values(other, "subject", "train", "dev")


def test_each_value_can_be_held_out_in_turn(manifest):
    grid = grid_of("group='tone'\n[splits.s]\neach='hold-out'\n[models.lbp]", manifest)
    tested = {name: values(s.samples.table, "tone", "test") for name, s in grid.splits.items()}
    assert tested == {"without-dark": {"dark"}, "without-light": {"light"}}


def test_the_face_split_tests_all_of_the_unseen_group_and_some_of_each_other(tmp_path):
    manifest = write_captures(tmp_path, subjects=30, devices=("a",))
    manifest = write_rows(
        manifest, [{**row, "tone": "xyz"[int(row["subject"]) % 3]} for row in read_rows(manifest)]
    )
    grid = grid_of("face-fairness", manifest, group="tone", hold_out=["tone=Z"])
    people = (
        grid.splits["held-out"].samples.table.group_by("tone", "split").agg(pl.n_unique("subject"))
    )
    shares = (("train", 8), ("dev", 1), ("test", 1))
    assert set(people.rows()) == {("z", "test", 10)} | {(t, *s) for t in "xy" for s in shares}


def test_a_held_out_value_that_everyone_has_is_tested_on_new_subjects_only(manifest):
    grid = grid_of("face-fairness", manifest, group="device", hold_out=["device=b"])
    table = grid.splits["held-out"].samples.table
    assert values(table, "device", "train", "dev") == {"a"}
    assert values(table, "device", "test") == {"a", "b"}
    assert not values(table, "subject", "test") & values(table, "subject", "train", "dev")


def test_a_device_with_attacks_alone_must_borrow(manifest, tmp_path):
    def without_live_b(rows):
        return [row for row in rows if (row["device"], row["label"]) != ("b", "bona_fide")]

    lopsided = changed_manifest(manifest, tmp_path, without_live_b)
    with raises("too_few_captures", "--borrow b=OTHER (a)"):
        grid_of("finger-devices", lopsided)
    grid = grid_of("finger-devices", lopsided, borrow={"B": "A"})
    trained = (
        grid.splits["b"].samples.table.filter(split="train").select("device", "label").unique()
    )
    assert set(trained.rows()) == {("a", "bona_fide"), ("b", "attack")}
    assert grid.design.borrowed == {"b": "a"}
    with raises("unused_option", "--borrow"):
        grid_of("finger-devices", manifest, borrow={"b": "a"})


def test_users_values_never_become_paths(manifest, tmp_path):
    names = {"a": "../../Pixel 3", "b": "小米"}
    odd = changed_manifest(
        manifest, tmp_path, lambda rows: [{**r, "device": names[r["device"]]} for r in rows]
    )
    splits = grid_of("finger-devices", odd, models=["swin-t"]).design.splits
    assert {facts.trained_on for facts in splits.values()} == set(names.values())
    assert all(name.replace("-", "").isalnum() and name.isascii() for name in splits)


@pytest.mark.parametrize(
    ("study", "choices", "code", "said"),
    [
        ("face-fairness", {}, "missing_column", "'ethnicity'"),
        ("[models.resnet19]", {}, "unknown_name", "'resnet19'"),
        ("[models.lbp]\nmodel_options={depth='3'}", {}, "unknown_name", "'depth'"),
        ("[models.lbp]\noperating_point='apcer=0.01'", {}, "too_few_captures", "at least 100"),
        ("[models.lbp]\n[splits.s]\neach='hold-out'", {}, "missing_option", "--group"),
        ("[models.lbp]", {"settings": {"epoch": 1}}, "unknown_name", "'epoch'"),
        ("[models.lbp]", {"hold_out": ["device=c"]}, "unknown_name", "device=c"),
    ],
)
def test_what_would_fail_in_a_cell_is_refused_first(manifest, study, choices, code, said):
    with raises(code, said):
        grid_of(study, manifest, **choices)


def test_a_leaking_split_is_refused_first(manifest, tmp_path):
    def by_device(rows):
        return [{**row, "split": "train" if row["device"] == "a" else "test"} for row in rows]

    with raises("leak"):
        grid_of("[models.lbp]", changed_manifest(manifest, tmp_path, by_device))


def test_identity_follows_content_and_dependencies_but_not_place(manifest, tmp_path):
    study = "[models.swin-t]\nepochs={}\n[models.colfig]\nmodel_options={{swin='@swin-t'}}"

    def colfig(data, epochs=1):
        return grid_of(study.format(epochs), data).design.cells[-1].identity

    moved = shutil.copytree(manifest.parent, tmp_path / "moved") / "manifest.csv"
    assert colfig(moved) == colfig(manifest)
    assert colfig(moved, epochs=2) != colfig(manifest)
    with (moved.parent / "b/009/live/0.png").open("ab") as picture:
        picture.write(b"\0")
    assert colfig(moved) != colfig(manifest)


def test_identity_follows_the_weights_of_a_users_own_run(manifest, tmp_path):
    study = f"[models.colfig]\nmodel_options={{swin='{tmp_path}'}}"
    identities = []
    for content in (b"first", b"second"):
        (tmp_path / "weights.safetensors").write_bytes(content)
        identities.append(grid_of(study, manifest).design.cells[0].identity)
    assert identities[0] != identities[1]


def test_a_registered_model_can_be_added(manifest, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})

    @padlab.register_model
    def plugged_in(width):
        raise AssertionError

    grid = grid_of("[models.lbp]", manifest, models=["plugged_in"], model_options={"width": "4"})
    cell = grid.design.cells[0]
    assert cell.settings.model_options == {"width": 4}
    assert file_digest(Path(__file__))[:16] in cell.identity.values()
