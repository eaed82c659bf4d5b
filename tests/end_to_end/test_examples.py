import runpy
from pathlib import Path

import matplotlib.pyplot as plt
from helpers import read_rows
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_draws_a_curve_for_each_camera_held_out(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["own_network.py", str(manifest), str(tmp_path)])
    runpy.run_path(str(EXAMPLES / "own_network.py"), run_name="__main__")

    legend = [text.get_text() for text in plt.gca().get_legend().get_texts()]
    plt.close()
    assert legend == ["a held out", "b held out"]
    assert Image.open(tmp_path / "det.png").width == 750
    for number, camera in enumerate("ab"):
        run = tmp_path / f"camera-{number}"
        assert {row["device"] for row in read_rows(run / "scores-test.csv")} == {camera}
        assert "focal_loss" in (run / "report.html").read_text()
