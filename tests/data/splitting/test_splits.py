import itertools

import polars as pl
import pytest
from helpers import raises
from hypothesis import given
from hypothesis import strategies as st

from padlab.data.samples import Samples
from padlab.data.splitting.splits import SplitRule, split_samples


def people(count, devices="ab", kinds=(None, "print", "replay"), prefix="s"):
    return [
        {
            "path": f"{prefix}{subject}/{device}/{kind}.jpg",
            "label": "attack" if kind else "bona_fide",
            "attack_type": kind,
            "subject": f"{prefix}{subject}",
            "device": device,
        }
        for subject, device, kind in itertools.product(range(count), devices, kinds)
    ]


def split(rows, **options):
    table = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    return split_samples(Samples(table, "rows"), SplitRule(**options)).samples


def values(samples, side, column):
    return set(samples.table.filter(split=side)[column])


def assert_apart(samples, column):
    for one, other in itertools.combinations(("train", "dev", "test"), 2):
        assert not values(samples, one, column) & values(samples, other, column)


@given(st.integers(3, 30), st.integers(3, 8), st.integers(0, 1000))
def test_subjects_stay_apart_and_every_split_has_every_attack_type(count, masks, seed):
    samples = split(people(count) + people(masks, kinds=["mask"], prefix="m"), seed=seed)
    assert_apart(samples, "subject")
    for side in ("train", "dev", "test"):
        assert values(samples, side, "attack_type") == {None, "print", "replay", "mask"}


@given(st.permutations(people(7)))
def test_row_order_does_not_change_the_split(rows):
    sides = [dict(split(r).table["path", "split"].rows()) for r in (rows, people(7))]
    assert sides[0] == sides[1]


def test_shares_are_met():
    samples = split(people(100), shares=(0.5, 0.3, 0.2))
    counts = [len(values(samples, side, "subject")) for side in ("train", "dev", "test")]
    assert counts == [50, 30, 20]


@given(st.integers(3, 20), st.integers(0, 1000))
def test_a_device_that_everyone_used_is_tested_on_new_subjects(count, seed):
    samples = split(people(count), hold_out=["Device=B"], seed=seed)
    assert_apart(samples, "subject")
    assert values(samples, "test", "device") == {"b"}
    assert values(samples, "train", "device") == values(samples, "dev", "device") == {"a"}
    assert samples.table.filter(split="unused").height == count * 3
    assert f"{count * 3} rows unused" in " ".join(samples.notes)


def test_a_device_with_its_own_subjects_is_tested_whole():
    samples = split(people(5, "a") + people(2, "b", prefix="t"), hold_out=["device=b"])
    assert samples.table.filter(split="test").height == 6
    assert samples.table.filter(split="unused").is_empty()


@pytest.mark.parametrize("kind", ["print", "mask"])
def test_a_held_out_attack_type_is_tested_beside_bona_fide(kind):
    rows = people(10) + people(4, kinds=["mask"], prefix="m")
    samples = split(rows, hold_out=[f"attack_type={kind}"])
    assert_apart(samples, "subject")
    assert values(samples, "test", "attack_type") == {None, kind}
    for side in ("train", "dev"):
        assert kind not in values(samples, side, "attack_type")


def test_a_given_split_is_kept_and_dev_comes_from_its_train_rows():
    rows = [{**r, "split": "test" if r["subject"] in ("s0", "s1") else "train"} for r in people(10)]
    samples = split(rows)
    assert values(samples, "test", "subject") == {"s0", "s1"}
    assert len(values(samples, "dev", "subject")) == 2


def test_identical_files_of_two_subjects_stay_together():
    rows = [{**row, "_digest": row["path"]} for row in people(8)]
    rows[0]["_digest"] = rows[-1]["_digest"]
    for seed in range(10):
        assert_apart(split(rows, seed=seed), "_digest")


def test_without_subjects_folders_are_kept_apart_and_the_warning_says_so():
    rows = [
        {"path": f"cam{camera}/{label}/{n}.jpg", "label": label, "attack_type": None}
        for camera, label, n in itertools.product(range(5), ("bona_fide", "attack"), range(4))
    ]
    samples = split(rows)
    samples = samples.changed(samples.table.with_columns(camera=pl.col("path").str.head(4)))
    assert_apart(samples, "camera")
    assert "source folders apart, not people" in samples.people_warning


def test_an_unknown_held_out_value_lists_the_known_ones():
    with raises("unknown_name", "'device' has a, b"):
        split(people(5), hold_out=["device=c"])


def in_folders(suffix):
    return [
        {"path": f"p{person}/{label}/{n}.{suffix}", "label": label, "attack_type": None}
        for person, label, n in itertools.product(range(8), ("bona_fide", "attack"), range(3))
    ]


def test_without_subjects_the_videos_of_one_folder_stay_together():
    rows = [{**row, "video": row["path"], "person": row["path"][:2]} for row in in_folders("mp4")]
    assert_apart(split(rows), "person")


def test_a_given_split_that_cuts_through_folders_is_called_flattering():
    sides = itertools.cycle(("train", "dev", "test"))
    note = split([{**row, "split": next(sides)} for row in in_folders("jpg")]).people_warning
    assert note.code == "unnamed_subjects" and "p0, p1, p2" in note
    assert "flatters" in note


def test_only_what_was_checked_is_claimed():
    samples = split(people(8))
    assert samples.people_warning is None
    assert samples.notes == ("No subject or video is on both sides of the split.",)
    samples = split([*people(8), {**people(1, prefix="x")[0], "subject": None}])
    assert samples.people_warning.code == "unnamed_subjects" and " 1 rows" in samples.people_warning
    assert samples.notes == ()


def test_a_subject_on_two_sides_is_the_warning():
    rows = [{**row, "split": "test" if row["device"] == "b" else "train"} for row in people(4)]
    samples = split(rows)
    assert samples.people_warning.code == "leak" and ": s0, s1" in samples.people_warning
    assert "No subject" not in " ".join(samples.notes)
