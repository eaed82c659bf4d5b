"""The studies of public face sets, on small generated stand-ins."""

import numpy as np
import pytest
from clips import encode
from dataset_trees import casia_names, msu_names, oulu_names, replay_names
from helpers import picture, read_rows, refusal, succeed
from study_folders import counted, facts, write_cells

from padlab.data.samples import DataSource
from padlab.data.sources import load_samples
from padlab.studies.grid import Choices, build_grid
from padlab.studies.study_file import read_study
from padlab.studies.write_report import write_report

QUICK = ("--model", "lbp", "--frames", "2", "--set", "roi=none", "--set", "size=32")
QUICK += ("--set", "precision=fp32")


def write_set(root, names):
    """Two-frame clips whose look follows the class that padlab reads from their names."""
    rng = np.random.default_rng(list(root.name.encode()))
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encode([picture(rng, False, 32)]))
    for path, label in load_samples(root, frames=1).table.select("path", "label").iter_rows():
        frames = [picture(rng, label == "attack", 32) for _ in range(2)]
        (root / path).write_bytes(encode(frames))
    return root


@pytest.fixture(scope="module")
def four_sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    clients = ("client001", "client016", "client101")
    names = {
        "OULU": [n for n in oulu_names((1, 21, 36)) if "/1_1_" in n],
        "CASIA": [n for n in casia_names() if "/1/" in n and "HR" in n],
        "Replay": [n for n in replay_names() if any(c in n for c in clients) and "adverse" in n],
        "MSU": list(msu_names((1, 2))),
    }
    (root / "MSU").mkdir()
    (root / "MSU/train_sub_list.txt").write_text("01\n")
    (root / "MSU/test_sub_list.txt").write_text("02\n")
    return [write_set(root / name, own) for name, own in names.items()]


def splits_of(study, *paths):
    grid = build_grid(read_study(study), DataSource(paths=paths), Choices(models=["lbp"]))
    return {name: split.samples.table for name, split in grid.splits.items()}


def test_the_four_set_protocol_runs_and_gives_the_papers_columns(stand_ins, four_sets, tmp_path):
    said = succeed("study", "cross-dataset", *four_sets, "--out", tmp_path, *QUICK).out
    rows = read_rows(tmp_path / "tables/summary.csv")
    assert list(rows[0])[2:] == ["OCI→M", "OMI→C", "OCM→I", "ICM→O", "Mean"]
    assert [row["Figure"][:4] for row in rows] == ["HTER", "HTER", "AUC", "TPR "]
    assert float(rows[2]["Mean"].split()[0]) > 90
    assert "OCI→M" in said and "not exactly" not in said


def test_the_whole_target_is_tested_without_its_dev_folder(four_sets):
    tables = splits_of("cross-dataset", *four_sets)
    videos = {"oulu-npu": 10, "casia-fasd": 8, "replay-attack": 24, "msu-mfsd": 16}
    for target, count in videos.items():
        table = tables[f"without-{target}"]
        assert table.filter(split="test").equals(table.filter(dataset=target))
        assert table.filter(split="test")["video"].n_unique() == count
        assert set(table["split"]) == {"train", "dev", "test"}
        assert not table["path"].str.contains("Dev_files|devel").any()


def test_one_set_is_too_few(four_sets, tmp_path):
    said = refusal(
        "study", "cross-dataset", four_sets[0], "--out", tmp_path, *QUICK, code="unsuitable_column"
    )
    assert "has oulu-npu" in said


def test_three_sets_do_not_pass_for_the_four(tmp_path):
    split = facts(held_out=("group=msu-mfsd",), seen_groups=("casia-fasd", "oulu-npu"))
    cells = {("without-msu-mfsd", "m", 0): [counted("msu-mfsd", k, 1, 9) for k in (None, "print")]}
    write_cells(tmp_path, cells, {"without-msu-mfsd": split}, report="cross-dataset")
    written = write_report(tmp_path)
    assert written.headline.header[2:] == ["msu-mfsd"]
    assert "not exactly" in written.page.warnings[-1]


@pytest.fixture(scope="module")
def oulu(tmp_path_factory):
    names = [n for n in oulu_names((1, 21, 36)) if "_2_" not in n and n[-5] in "123"]
    return write_set(tmp_path_factory.mktemp("set") / "OULU", names)


def test_each_oulu_fold_tests_a_phone_that_it_never_saw(oulu, tmp_path):
    tables = splits_of("oulu-npu", oulu)
    assert len(tables) == 2 + 6 + 6
    for protocol, phone in ((p, n) for p in "34" for n in "123456"):
        table = tables[f"protocol-{protocol}-{phone}"]
        assert set(table.filter(split="test")["device"]) == {f"phone-{phone}"}
        assert set(table.filter(device=f"phone-{phone}")["split"]) == {"test", "unused"}
    said = refusal(
        "study", "oulu-npu", oulu, "--out", tmp_path, "--protocol", "1", code="conflicting_options"
    )
    assert "--split" in said


def test_some_of_oulus_folds_do_not_pass_for_all(stand_ins, oulu, tmp_path):
    succeed("study", "oulu-npu", oulu, "--out", tmp_path, "--split", "protocol-4-[12]", *QUICK)
    (row,) = read_rows(tmp_path / "tables/summary.csv")
    assert row["Protocol"] == "protocol-4, 2 of 6 folds"


def test_oulus_table_takes_the_worse_attack_type_in_each_fold(tmp_path):
    def rows(prints, replays):
        attacks = counted("x", "print", prints, 100), counted("x", "replay", replays, 100)
        return [counted("x", None, 10, 100), *attacks]

    cells = {(f"protocol-3-{n}", "m", 0): rows(*(0, 10 * n)[:: (-1) ** n]) for n in range(1, 7)}
    splits = {split: facts(fold_of="protocol-3") for split, _, _ in cells}
    write_report(write_cells(tmp_path, cells, splits, report="oulu-npu", group=None).absolute())
    (row,) = read_rows(tmp_path / "tables/summary.csv")
    assert list(row.values())[:5] == [
        *("protocol-3", "m"),
        *("35.00 ± 18.71", "10.00 ± 0.00", "22.50 ± 9.35"),
    ]
    assert len(read_rows(tmp_path / "tables/folds.csv")) == 6
