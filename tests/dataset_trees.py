"""The file names of public data sets, generated from their naming rules."""

import itertools

from padlab.data.checks.findings import checked_split
from padlab.data.sources import load_samples
from padlab.data.splitting.splits import Split, SplitRule, split_samples


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def read(*paths, **options):
    return load_samples(paths, **options)


def videos_by_split(table):
    """Train, dev and test."""
    column = "video" if table["video"].count() else "path"
    return tuple(table.filter(split=s)[column].n_unique() for s in ("train", "dev", "test"))


def oulu_names(users=range(1, 56)):
    for user, phone, session, file in itertools.product(users, "123456", "123", "12345"):
        part = "Train" if user <= 20 else "Dev" if user <= 35 else "Test"
        yield f"{part}_files/{phone}_{session}_{user:02}_{file}.avi"


def replay_names():
    clients = {"train": range(1, 16), "devel": range(16, 31), "test": range(101, 121)}
    shown = [("print", "highdef_photo")]
    shown += [
        (kind, f"{kind}_{medium}")
        for kind in ("mobile", "highdef")
        for medium in ("photo", "video")
    ]
    for part, numbers in clients.items():
        for number, light in itertools.product(numbers, ("adverse", "controlled")):
            client = f"client{number:03}_session01"
            yield f"enroll/{part}/{client}_webcam_enroll_{light}_1.mov"
            for take in (1, 2):
                yield f"{part}/real/{client}_webcam_authenticate_{light}_{take}.mov"
            for support, (kind, source) in itertools.product(("fixed", "hand"), shown):
                yield f"{part}/attack/{support}/attack_{kind}_{client}_{source}_{light}.mov"


def casia_names():
    for part, subjects in (("train", 20), ("test", 30)):
        for subject in range(1, subjects + 1):
            for name in (*"12345678", "HR_1", "HR_2", "HR_3", "HR_4"):
                yield f"{part}_release/{subject}/{name}.avi"


def msu_names(clients=range(1, 7)):
    for client, (camera, suffix) in itertools.product(
        clients, [("android", "mp4"), ("laptop", "mov")]
    ):
        yield f"real/real_client{client:03}_{camera}_SD_scene01.{suffix}"
        for kind in ("ipad_video", "iphone_video", "printed_photo"):
            yield f"attack/attack_client{client:03}_{camera}_SD_{kind}_scene01.{suffix}"


def split_up(samples, **rule):
    return split_samples(samples, SplitRule(**rule)).samples


def checked(samples):
    """The checks of a run, on the split that the samples have."""
    return checked_split(Split(samples, True, 0)).samples
