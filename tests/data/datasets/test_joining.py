import polars as pl
import pytest
from cefa_tree import write_cefa_tree
from dataset_trees import casia_names, checked, msu_names, read, replay_names, split_up, touch
from helpers import raises, read_rows, refusal, succeed, write_captures, write_rows

from padlab.data.checks.findings import examine
from padlab.data.samples import file_of


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    msu = touch(root / "m", msu_names())
    (msu / "train_sub_list.txt").write_text("01\n02\n03\n04\n")
    (msu / "test_sub_list.txt").write_text("05\n06\n")
    return touch(root / "c", casia_names()), touch(root / "r", replay_names()), msu


def test_subjects_stay_distinct(sets):
    table = read(*sets).table
    counts = table.group_by("dataset").agg(pl.n_unique("subject")).rows()
    assert dict(counts) == {"casia-fasd": 50, "replay-attack": 50, "msu-mfsd": 6}
    assert table["subject"].n_unique() == 106


@pytest.mark.parametrize("protocol", [None, "none"])
@pytest.mark.parametrize("target", ["casia-fasd", "replay-attack", "msu-mfsd"])
def test_leaving_one_set_out_tests_all_of_it_and_nothing_else(sets, target, protocol):
    samples = read(*sets, protocol=protocol)
    table = split_up(samples, hold_out=[f"dataset={target}"]).table
    assert (table["split"] == "test").equals(table["dataset"] == target)
    assert {"train", "dev"} <= set(table["split"])
    assert examine(table).leaks == []
    if protocol:
        assert "unused" not in table["split"]
    else:
        others_test = (samples.table["split"] == "test") & (table["dataset"] != target)
        assert (table["split"] == "unused").equals(others_test)


def test_own_sets_are_named_after_their_folders_and_shared_names_are_asked_about(tmp_path):
    first, second = (write_captures(tmp_path / name / "data", 2) for name in ("lab", "field"))
    for command in (
        ("inspect",),
        ("run", "--hold-out", "dataset=lab/data", "--out", tmp_path / "r"),
    ):
        assert "000, 001" in refusal(*command, first, second, code="ambiguous_subjects")
    samples = read(first, second.parent, matching_names="different-people")
    assert set(samples.table["subject"]) == {
        f"{name}/data/{subject}" for name in ("lab", "field") for subject in ("000", "001")
    }
    refusal("inspect", first, first, code="repeated_name")


def test_people_who_are_in_two_sets_stay_on_one_side(tmp_path, sets):
    days = [write_captures(tmp_path / name, devices="a") for name in ("day1", "day2")]
    days[1].write_text(days[1].read_text().replace(",00", ","))
    samples = read(*days, sets[2], matching_names="same-person")
    assert samples.table["subject"].n_unique() == 10 + 6
    table = split_up(samples, hold_out=["dataset=day2"]).table.filter(pl.col("split") != "unused")
    assert table["subject", "split"].n_unique() == table["subject"].n_unique()


def test_a_set_with_no_split_drops_the_others_and_says_so(sets, manifest):
    samples = read(sets[2], manifest)
    assert "split" not in samples.to_frame()
    assert samples.official_protocol is None
    assert "splits are dropped" in samples.notes[-1]


def test_an_official_split_does_not_excuse_another_sets_leak(sets, manifest, tmp_path):
    rows = [
        {**row, "path": manifest.parent / row["path"], "split": ("train", "test")[number % 2]}
        for number, row in enumerate(read_rows(manifest))
    ]
    with raises("leak", "leaky/000"):
        checked(read(sets[2], write_rows(tmp_path / "leaky.csv", rows)))


def comparable(samples):
    files = [str(file_of(row).resolve()) for row in samples.table.to_dicts()]
    table = samples.table.drop("source_root", "_row", strict=False)
    return table.with_columns(path=pl.Series(files)).to_dicts(), samples.official_protocol


@pytest.mark.parametrize("case", ["cefa", "sets", "folders", "manifest"])
def test_a_saved_manifest_reads_back_to_the_same_samples(case, sets, manifest, tmp_path):
    odd = ["=1+1/007/live/é, 'x'.jpg", "NA/007/print/-1.png", "NA/08/live/a.mp4"]
    paths, options = {
        "cefa": lambda: ([write_cefa_tree(tmp_path / "c", size=8)], {"protocol": "4-AF"}),
        "sets": lambda: (sets, {}),
        "folders": lambda: ([touch(tmp_path, odd)], {"path_pattern": "{site}/{subject}/{label}/*"}),
        "manifest": lambda: ([manifest], {}),
    }[case]()
    flags = [part for k, v in options.items() for part in (f"--{k.replace('_', '-')}", v)]
    (tmp_path / "deep" / "er").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "er")
    for saved in (tmp_path / "saved.csv", tmp_path / "link" / "new" / "saved.csv"):
        succeed("inspect", *paths, *flags, "--quick", "--manifest", saved)
        before, after = read(*paths, **options), read(saved)
        assert comparable(after) == comparable(before)
        assert split_up(after).table["split"].equals(split_up(before).table["split"])


def test_a_saved_manifest_moves_with_its_data(tmp_path):
    write_cefa_tree(tmp_path / "old" / "cefa", size=8, frames=1)
    succeed("inspect", tmp_path / "old" / "cefa", "--quick", "--manifest", tmp_path / "old/m.csv")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert all((moved / row["path"]).is_file() for row in read_rows(moved / "m.csv"))
