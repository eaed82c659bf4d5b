import polars as pl
import pytest
from cefa_tree import cefa_videos
from dataset_trees import read, split_up, touch, videos_by_split
from helpers import SHARED, TINY, needs_shared, raises, refusal, succeed, write_rows

from padlab.data.checks.findings import examine
from padlab.data.datasets.known import read_known_set, recognise
from padlab.runtime.imaging.video import spread


def listed(name):
    return [line.split() for line in (SHARED / "layouts" / name).read_text().splitlines()]


@pytest.fixture(scope="module")
def real_lists(tmp_path_factory):
    """A tree with the names in public lists, and those lists' own labels and splits."""
    rows = [
        {"path": path, "label": live, "split": split}
        for split in ("train", "val", "test")
        for path, live in listed(f"cefa/{split}_one_frame_per_video.txt")
    ]
    return touch(tmp_path_factory.mktemp("cefa"), (row["path"] for row in rows)), rows


@needs_shared
def test_every_real_name_gets_the_label_of_the_public_lists(real_lists):
    root, rows = real_lists
    table = read(root).table
    expected = {row["path"]: ("attack", "bona_fide")[int(row["label"])] for row in rows}
    assert dict(table["path", "label"].rows()) == expected
    masks = table.filter(pl.col("path").str.contains("-Mask/"))
    ending_in_one = masks.filter(pl.col("video").str.ends_with("_1"))
    assert ending_in_one["label"].to_list() == ["attack"] * 532
    assert masks["ethnicity", "split"].unique().rows() == [(None, "test")]
    people = table.drop_nulls("ethnicity")
    assert all(f"/{subject}/" in path for path, subject in people["path", "subject"].rows())
    assert examine(table).leaks == []


@needs_shared
def test_the_leak_of_af_300_in_the_public_lists_is_caught(real_lists, tmp_path):
    root, rows = real_lists
    rows = [{**row, "path": root / row["path"]} for row in rows]
    arguments = (write_rows(tmp_path / "lists.csv", rows), "--bona-fide-label", "1")
    leak = "AF-300 (dev and test)"
    assert leak in succeed("inspect", *arguments, "--quick").out
    assert leak in refusal("run", *arguments, "--out", tmp_path / "run", *TINY, code="leak")


def whole_release(tmp_path, protocol):
    names = [f"{video}/profile/0001.jpg" for video, _ in cefa_videos(500, 100, 8)]
    return read_known_set(tmp_path, names, protocol)


EVERYONE, MASKS = {"AF", "CA", "EA"}, 2 * 108


@pytest.mark.parametrize(
    ("protocol", "videos", "fitted", "tested"),
    [
        (None, (2400, 1200, 2400), (EVERYONE, "print replay"), (EVERYONE, "print replay")),
        ("1-af", (800, 400, 1600), ({"AF"}, "print replay"), ({"CA", "EA"}, "print replay")),
        ("2-print", (1800, 900, 1200), (EVERYONE, "print"), (EVERYONE, "replay")),
        ("2_replay", (1200, 600, 1800), (EVERYONE, "replay"), (EVERYONE, "print")),
        ("4-CA", (400, 200, 1200), ({"CA"}, "replay"), ({"AF", "EA"}, "print")),
        ("5-EA", (2400, 1200, 800), (EVERYONE, "print replay"), ({"EA"}, "print replay")),
    ],
)
def test_protocols(tmp_path, protocol, videos, fitted, tested):
    samples = whole_release(tmp_path, protocol)
    table = samples.table
    assert videos_by_split(table) == (videos[0], videos[1], videos[2] + MASKS)
    for split, (races, kinds) in (("train", fitted), ("dev", fitted), ("test", tested)):
        people = table.filter(split=split).drop_nulls("ethnicity")
        assert set(people["ethnicity"]) == races
        assert set(people["attack_type"]) == {None, *kinds.split()}
    assert split_up(samples).table["split"].equals(table["split"])


def test_zero_shot_keeps_the_unseen_group_and_attack_apart(tmp_path):
    table = whole_release(tmp_path, "zero-shot").table
    pool = pl.coalesce("ethnicity", "attack_type")
    counts = table.group_by(pool, "split", "test_part").agg(pl.n_unique("subject")).rows()
    seen = {"AF": 50, "EA": 50, "3d_mask": 10}
    assert set(counts) == {
        *((name, "train", None, 8 * tenth) for name, tenth in seen.items()),
        *((name, "dev", None, tenth) for name, tenth in seen.items()),
        *((name, "test", "seen", tenth) for name, tenth in seen.items()),
        ("CA", "test", "unseen_group", 500),
        ("silicone_mask", "test", "unseen_attack", 8),
    }
    assert examine(table).leaks == []


def test_both_layouts_a_doubled_root_and_a_suffix_read_alike(tmp_path):
    tables = []
    for layout in ("profile", "color"):
        videos = [video for video, _ in cefa_videos(layout=layout)]
        if layout == "profile":
            videos = [f"{v.split('/')[0]}/{v}".replace("AF-100/", "AF-100-1/") for v in videos]
        names = [f"{v}/{kind}/0001.jpg" for v in videos for kind in (layout, "depth", "ir")]
        samples = read(touch(tmp_path / layout, names))
        [depth_and_infrared] = samples.notes
        assert depth_and_infrared.startswith("140 files are in parts of CeFA that padlab does not")
        tables.append(samples.table.drop("path", "video", "source_root").sort(pl.all()))
    assert tables[0].height == 70
    assert tables[0].equals(tables[1])
    assert recognise(tmp_path / "color" / "Ethnicity" / "AF" / "AF-000") == "cefa"


@pytest.mark.parametrize(("length", "count"), [(1, 15), (15, 15), (16, 15), (101, 15), (12, 1)])
def test_a_folder_of_frames_is_sampled_as_a_video_file_is(tmp_path, length, count):
    folders = ["CeFA-Race/AF/AF-000/1_000_1_1_1/profile", "own/live/anna", "own/spoof/anna"]
    touch(tmp_path, (f"{folder}/{number}.jpg" for folder in folders for number in range(length)))
    for samples, videos in (
        (read(tmp_path / "CeFA-Race", frames=count), 1),
        (read(tmp_path / "own", frames=count, path_pattern="{label}/{video}/*"), 2),
    ):
        kept = [int(path.split("/")[-1].removesuffix(".jpg")) for path in samples.table["path"]]
        assert sorted(kept) == sorted(spread(length, count) * videos)


def test_zero_shot_needs_the_unseen_group(tmp_path):
    touch(tmp_path, ["CeFA-Race/AF/AF-000/1_000_1_1_1/profile/1.jpg"])
    with raises("bad_data_set", "only AF"):
        read(tmp_path, protocol="zero-shot")


@needs_shared
@pytest.mark.parametrize("phases", [("phase1/", "phase2/"), ("", "")])
def test_the_challenge_release_reads_with_its_lists_labels(tmp_path, phases):
    train = listed("cefa-challenge/4@1_train_one_frame_per_video.txt")
    dev = listed("cefa-challenge/4@1_dev_res_label.txt")
    labels = {phases[0] + path: live for path, live in train}
    labels |= {f"{phases[0]}{video}/profile/0001.jpg": live for video, live in dev}
    others = [f"{phases[0]}train/2_000_1_1_1/profile/1.jpg", f"{phases[0]}dev/009999/profile/1.jpg"]
    touch(tmp_path, [*labels, *others, f"{phases[1]}test/000001/profile/0001.jpg"])
    (tmp_path / phases[0] / "4@1_dev_ref.txt").write_text("\r\n".join(map(" ".join, dev)))
    samples = read(tmp_path, protocol="4@1")
    used = samples.table.filter(pl.col("split") != "unused")
    assert {
        p: str(int(label == "bona_fide")) for p, label in used["path", "label"].rows()
    } == labels
    assert videos_by_split(samples.table) == (400, 200, 0)
    assert (samples.notes[1].code, samples.notes[1][:6]) == ("rows_left_out", "1 dev ")
    split = split_up(samples).table
    assert videos_by_split(split) == (300, 200, 100)
    assert examine(split).leaks == []


def test_the_challenge_release_explains_what_it_cannot_do(tmp_path):
    touch(tmp_path, ["train/1_000_1_1_1/profile/0001.jpg", "dev/003000/profile/0001.jpg"])
    assert "full release" in refusal(
        "inspect", tmp_path, "--protocol", "zero-shot", code="unknown_name"
    )
    (tmp_path / "4@1_dev_ref.txt").write_text("dev/003000 1\ndev/003001 0.73\n")
    assert "4@1_dev_ref.txt, line 2" in refusal("inspect", tmp_path, code="bad_data_set")
