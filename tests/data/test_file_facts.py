import shutil

import numpy as np
from clips import encode
from PIL import Image

from padlab import load_samples
from padlab.data import file_facts
from padlab.data.file_facts import PROBLEM, WIDTH, with_files_examined
from padlab.tables.columns import DIGEST


def test_processes_find_what_threads_find(manifest, tmp_path, monkeypatch):
    shutil.copytree(manifest.parent / "a", tmp_path, dirs_exist_ok=True)
    photo = Image.open(tmp_path / "000/live/0.png").resize((200, 160))
    photo.save(tmp_path / "000/live/whole.jpg")
    content = (tmp_path / "000/live/whole.jpg").read_bytes()
    (tmp_path / "000/live/cut.jpg").write_bytes(content[: len(content) // 2])
    (tmp_path / "000/live/clip.mp4").write_bytes(encode([np.asarray(photo)] * 3))
    by_threads = with_files_examined(load_samples(tmp_path)).table
    monkeypatch.setattr(file_facts, "_FILES_FOR_PROCESSES", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert with_files_examined(load_samples(tmp_path)).table.equals(by_threads)
    assert by_threads.drop_nulls(PROBLEM)["path"].to_list() == ["000/live/cut.jpg"]
    assert by_threads.filter(path="000/live/clip.mp4")[WIDTH].to_list() == [200] * 3
    assert not by_threads[DIGEST].has_nulls()
