"""Near copies and neighbouring frames, from the files to the split."""

import shutil
from dataclasses import replace

import av
import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared, picture, raises, succeed, write_rows
from PIL import Image, ImageDraw, ImageOps

from padlab.data.checks.findings import checked_split
from padlab.data.copies.groups import COPY
from padlab.data.copies.search import matching_groups
from padlab.data.copies.signatures import SIDE, are_copies, signatures_of
from padlab.data.file_facts import with_files_examined
from padlab.data.sources import load_samples
from padlab.data.splitting.splits import SplitRule, split_samples
from padlab.data.splitting.units import UNIT
from padlab.data.synthetic.finger_set import write_finger_set
from padlab.runtime.imaging.decode import thumbnail_of

LABELS = ("live", "spoof")


def room(seed, size=(192, 144)):
    cells = np.random.default_rng(seed).integers(40, 220, (18, 24, 3), np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)


def before(background, person, x=60):
    shown = background.copy()
    shown.paste(room(1000 + person, (72, 72)), (x, 40))
    return shown


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def split(data, **rule):
    return checked_split(
        split_samples(with_files_examined(load_samples(data)), SplitRule(**rule))
    ).samples


def write_train(folder, count=8):
    for number in range(count):
        save(room(number), folder / f"train/{LABELS[number % 2]}/{number}.jpg", quality=95)


CHANGES = {
    "again.jpg": lambda image: image,
    "again.webp": lambda image: image,
    "half.png": lambda image: image.reduce(2),
    "square.jpg": lambda image: image.resize((224, 224)),
    "grey.bmp": ImageOps.grayscale,
    "palette.png": lambda image: image.quantize(),
    "deep.tif": lambda image: Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257),
    "darker.jpg": lambda image: image.point(lambda value: value * 0.7),
    **{f"{turn.name}.jpg": lambda image, t=turn: image.transpose(t) for turn in Image.Transpose},
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_split_that_parts_a_copy_is_refused(tmp_path, name):
    write_train(tmp_path)
    save(CHANGES[name](room(2)), tmp_path / "test/live" / name)
    save(room(99), tmp_path / "test/spoof/new.jpg")
    with raises("leak", "Near copies") as refused:
        split(tmp_path)
    assert "1 in all" in str(refused.value)
    assert "train/live/2.jpg" in str(refused.value)
    assert f"test/live/{name} (test)" in str(refused.value)


def test_the_train_set_saved_again_is_reported_and_kept_only_if_official(tmp_path):
    write_train(tmp_path)
    for file in sorted(tmp_path.glob("train/*/*")):
        save(Image.open(file), tmp_path / "test" / file.parent.name / file.name, quality=50)
    shown = succeed("inspect", tmp_path).out
    assert "Leak: Near copies or neighbouring frames on two sides of the split, 8 in all" in shown
    assert "refuses this split" in shown
    samples = with_files_examined(load_samples(tmp_path))
    named = samples.table.with_columns(subject="path")
    official = replace(samples, table=named, official_protocol="A set, protocol 1")
    kept = checked_split(split_samples(official, SplitRule())).samples
    assert "The official split leaks" in kept.people_warning
    assert "No subject" not in " ".join(kept.notes)


def test_a_video_encoded_again_is_a_copy(tmp_path):
    for path, width in (("train/live/a.mp4", 192), ("test/live/b.avi", 128)):
        (tmp_path / path).parent.mkdir(parents=True)
        with av.open(tmp_path / path, "w") as video:
            stream = video.add_stream("mpeg4", rate=10, width=width, height=144)
            for x in range(0, 100, 20):
                frame = before(room(0), 0, x).resize((width, 144))
                video.mux(stream.encode(av.VideoFrame.from_image(frame)))
            video.mux(stream.encode())
    with raises("leak", "Near copies"):
        split(tmp_path)


def test_copies_under_two_subjects_stay_together_but_an_attack_is_no_copy(tmp_path):
    rows = []
    for number in range(12):
        save(room(number % 6), tmp_path / f"{number}.jpg", quality=60 + number)
        label = "spoof" if number == 11 else "live"
        rows.append({"path": f"{number}.jpg", "label": label, "subject": number})
    units = split(write_rows(tmp_path / "m.csv", rows)).table[UNIT]
    assert (units[:6] == units[6:]).to_list() == [True] * 5 + [False]
    assert units.n_unique() == 7


def test_people_before_one_background_are_not_tied(tmp_path):
    for person in range(40):
        side = "test" if person % 4 == 0 else "train"
        save(before(room(0), person), tmp_path / f"{side}/live/{person}.jpg")
    assert split(tmp_path).table[UNIT].n_unique() == 40


def test_blank_striped_and_unreadable_pictures_are_not_tied(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(10):
        barred = Image.new("L", (64, 64), 100 + number)
        ImageDraw.Draw(barred).rectangle((0, 0, 63, 10), 0)
        save(barred, tmp_path / f"spoof/{number}-blank.png")
        save(Image.fromarray(picture(rng, True)), tmp_path / f"spoof/{number}-striped.png")
        (tmp_path / f"spoof/{number}-broken.png").write_text(str(number))
    assert split(tmp_path).table[UNIT].n_unique() == 30


def test_generated_fingers_are_not_tied(tmp_path):
    manifest = write_finger_set(tmp_path, subjects=3, size=96)
    assert with_files_examined(load_samples(manifest)).table[COPY].is_unique().all()


def panning(recording, frame):
    """No two frames are copies, and no background stays in place."""
    wall = room(recording, (900, 400))
    return wall.crop((8 * frame, 100, 8 * frame + 192, 244))


def textured(image, seed):
    return Image.blend(image, room(5000 + seed), 0.25)


@pytest.mark.parametrize("seed", range(3))
def test_frames_before_a_still_camera_stay_together_whatever_their_names(tmp_path, seed):
    names, recording_of = iter(np.random.default_rng(seed).permutation(60)), {}
    for recording, frame in np.ndindex(10, 6):
        path = f"{LABELS[recording % 2]}/{next(names)}.jpg"
        save(before(room(recording), recording, 20 * frame), tmp_path / path)
        recording_of[path] = recording
    samples = split(tmp_path, seed=seed)
    table = samples.table.with_columns(recording=pl.col("path").replace_strict(recording_of))
    assert table[UNIT].n_unique() == table.n_unique(["recording", "split"]) == 10
    assert dict(table["split"].value_counts().rows()) == {"train": 36, "dev": 12, "test": 12}
    assert samples.people_warning.code == "unnamed_subjects"


def test_frames_of_a_moving_camera_are_tied_by_their_order(tmp_path):
    for frame in range(40):
        save(textured(panning(0, frame), frame), tmp_path / f"flat/live/{frame}.jpg")
    table = split(tmp_path / "flat").table
    assert table[COPY].is_unique().all()
    assert table[UNIT].n_unique() == 1
    for frame in range(40):
        side = tmp_path / "parted" / ("train" if frame % 4 else "test") / "live"
        side.mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / f"flat/live/{frame}.jpg", side)
    with raises("leak", "Frames"):
        split(tmp_path / "parted")


def test_whole_recordings_may_be_on_either_side(tmp_path):
    for recording, frame in np.ndindex(14, 12):
        path = f"{('train', 'test')[recording % 2]}/live/{recording}_{frame}.jpg"
        save(textured(panning(recording, frame), 12 * recording + frame), tmp_path / path)
    assert split(tmp_path).table.filter(split="test").height == 84


def test_the_groups_do_not_depend_on_the_order_of_the_rows(tmp_path):
    for recording, frame in np.ndindex(6, 5):
        save(before(room(recording), 0, 20 * frame), tmp_path / f"live/{recording}-{frame}.jpg")
    samples = load_samples(tmp_path)
    sides = [
        sorted(
            split_samples(with_files_examined(s), SplitRule()).samples.table["path", "split"].rows()
        )
        for s in (samples, samples.changed(samples.table.sample(30, shuffle=True, seed=0)))
    ]
    assert sides[0] == sides[1]


def test_the_search_finds_the_planted_groups_with_few_comparisons():
    rng = np.random.default_rng(0)
    planted = rng.permutation(np.r_[np.zeros(600, int), np.arange(1, 301).repeat(2)])
    scenes = np.array([thumbnail_of(np.asarray(room(n)), SIDE) for n in range(301)])
    noise = rng.integers(0, 4, (len(planted), SIDE, SIDE), np.uint8)
    compared = []

    def counted(ones, others):
        compared.append(len(ones))
        return are_copies(ones, others)

    found = matching_groups(signatures_of(scenes[planted] + noise), np.arange(1200), counted)
    assert (found == np.unique(planted, return_index=True)[1][planted]).all()
    assert sum(compared) < 16 * len(planted)


@needs_shared
def test_no_two_real_people_are_tied():
    table = split(SHARED / "sites.csv", hold_out=["site=phones"]).table
    assert table[UNIT].n_unique() == table["subject"].n_unique()
    assert table.filter(site="phones")[COPY].is_unique().all()
