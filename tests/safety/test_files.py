import errno

import pytest
from helpers import raises

from padlab.support.files import locked_folder, staged_file, staged_folder
from padlab.support.progress import printable


@pytest.mark.parametrize("stage", [staged_file, staged_folder])
def test_a_full_disk_leaves_the_old_output_and_nothing_else(stage, tmp_path):
    target = tmp_path / "output"
    old = target / "file" if stage is staged_folder else target
    old.parent.mkdir(exist_ok=True)
    old.write_text("old")
    with pytest.raises(OSError, match="full"), stage(target) as scratch:
        (scratch / "file" if stage is staged_folder else scratch).write_text("ne")
        raise OSError(errno.ENOSPC, "full")
    assert old.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_folder_has_one_writer(tmp_path):
    with (
        locked_folder(tmp_path),
        raises("output_busy"),
        locked_folder(tmp_path),
    ):
        pass


def test_control_characters_cannot_drive_a_terminal():
    assert printable("\x1b[2Jfoncé\r") == "\\x1b[2Jfoncé\\r"
