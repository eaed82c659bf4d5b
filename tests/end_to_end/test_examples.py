import runpy
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from helpers import read_rows
from PIL import Image
from static_site import WEB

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
        assert "flip_and_erase" in (run / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_node_example_turns_telemetry_off_before_onnx_runtime_loads(tmp_path):
    """The packages are stand-ins, so that a failure of this test reports to nobody."""
    report = "console.log(process.env.ORT_DISABLE_TELEMETRY); process.exit()"
    for package, source in {"onnxruntime-node": report, "sharp": ""}.items():
        (tmp_path / "node_modules" / package).mkdir(parents=True)
        (tmp_path / "node_modules" / package / "index.js").write_text(source)
    command = [shutil.which("node"), shutil.copy(WEB / "node-example.mjs", tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, env={}).stdout == "1\n"
