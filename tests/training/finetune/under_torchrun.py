"""Several runs in one launch, since starting the processes takes longer than a tiny run.

Arguments: the manifest, and a folder for the runs.
"""

import os
import shutil
import sys
from pathlib import Path

from padlab.cli.app import main
from padlab.training.finetune import network
from padlab.training.finetune.batches import CropLoader
from padlab.training.finetune.checkpoints import Checkpoints
from padlab.training.finetune.sharing import work_unless_main

manifest, runs = sys.argv[1], Path(sys.argv[2])
stream, save = CropLoader.stream, Checkpoints.save


def logged_stream(captures, parts, epoch=None):
    parts = list(parts)
    if epoch is not None:
        if (runs / "break").exists() and os.environ["RANK"] == "1":
            raise OSError("the second process lost its disk")
        with (runs / f"seen-{os.environ['RANK']}").open("a") as log:
            log.writelines(f"{epoch}:{position}\n" for part in parts for position in part)
    return stream(captures, parts, epoch)


def save_and_copy(*arguments):
    save(*arguments)
    if not (runs / "resumed").exists():
        shutil.copytree(runs / "whole", runs / "resumed")


def run(name, *options):
    common = ("--random-weights", "--size", "32", "--roi", "none")
    try:
        main(["run", manifest, "--out", str(runs / name), *common, "--precision", "fp32", *options])
    except SystemExit as stop:
        print(f"{name} exits {stop.code}", flush=True)
        return stop.code


CropLoader.stream, Checkpoints.save = logged_stream, save_and_copy
network.bf16_is_faster = lambda _: False
work_unless_main()

tuned = ("--model", "timm:test_vit", "--epochs", "2", "--batch-size", "7")
run("whole", *tuned)
for rank in "01":
    shutil.copy(runs / f"seen-{rank}", runs / f"whole-seen-{rank}")
run("diverged", *tuned, "--learning-rate", "1e30")
run("too-small", *tuned[:-1], "3")
run("resumed", *tuned)
run("lbp", "--model", "lbp")
(runs / "break").touch()
sys.exit(run("broken", *tuned))
