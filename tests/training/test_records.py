import os
from concurrent.futures import ThreadPoolExecutor

from helpers import raises
from hypothesis import given
from hypothesis import strategies as st

from padlab.training.records import RecordFile, short_digest

KIND = ("<i4", (3,))


def key(number):
    return short_digest(str(number).encode())


def filled(path, numbers):
    file = RecordFile(path, KIND)
    for number in numbers:
        file.add(key(number), [number] * 3)
    file.flush()
    return file


def values(path, count):
    file = RecordFile(path, KIND)
    return {n: found.read().tolist() for n in range(count) if (found := file.find(key(n)))}


def test_writers_that_share_a_file_lose_and_repeat_nothing(tmp_path):
    path = tmp_path / "a"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: filled(path, range(start, start + 700)), (0, 300, 600, 900)))
    assert values(path, 1600) == {n: [n] * 3 for n in range(1600)}
    assert path.stat().st_size == 1600 * 12


@given(st.integers(0, 120), st.integers(0, 320))
def test_files_that_are_cut_anywhere_never_give_a_wrong_value(tmp_path_factory, records, keys):
    path = tmp_path_factory.mktemp("cut") / "a"
    filled(path, range(10))
    os.truncate(path, records)
    os.truncate(f"{path}.keys", keys)
    filled(path, range(10, 14))
    kept = [*range(min(records // 12, keys // 32)), *range(10, 14)]
    assert values(path, 14) == {n: [n] * 3 for n in kept}


def test_a_file_that_is_cut_while_in_use_is_named(tmp_path):
    file = filled(tmp_path / "a", range(3))
    os.truncate(tmp_path / "a", 30)
    with raises("bad_file", "cut short"):
        file.find(key(2)).read()
