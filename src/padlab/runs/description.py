"""The title of a run's report, and its section on training and export."""

from collections.abc import Sequence

from padlab.export.deployed import Exported
from padlab.report.page import Figure, Section
from padlab.report.plotting import new_axes
from padlab.runs.run_setup import RunSetup
from padlab.training.job import Trained


def run_title(setup: RunSetup) -> str:
    """Return the report's title. It leaves out the data's path, because reports get passed on."""
    paths = [path.resolve() for path in setup.samples.source.paths]
    paths = [path.parent if path.stem.lower() == "manifest" else path for path in paths]
    names = " and ".join(path.stem if path.is_file() else path.name for path in paths)
    held_out = " and ".join(setup.settings.hold_out)
    name = f"Adapted {setup.model.name}" if setup.model.adapts else setup.model.name
    return f"{name} on {names or 'a data frame'}" + (f", {held_out} held out" if held_out else "")


def training_section(setup: RunSetup, trained: Trained, exported: Exported) -> Section:
    threshold = exported.detector.spec.threshold
    model = (
        f"Model: {setup.model.name} ({setup.model.summary}), seed {setup.settings.seed}. The "
        f"threshold is {threshold.origin}."
    )
    spec = exported.detector.spec
    about = [str(sentences) for sentences in (spec.taught, spec.notice) if sentences]
    curves = [_loss_curves(trained)] if trained.epochs else []
    return Section("Training and export", [model, *about, *trained.notes, *exported.notes, *curves])


def changes_section(changes: Sequence[str]) -> list[Section]:
    """Return the section on what adapting changed, or none for a run from scratch."""
    return [Section("What adapting gained and gave up", [" ".join(changes)])] if changes else []


def _loss_curves(trained: Trained) -> Figure:
    figure, axes = new_axes()
    numbers = range(1, len(trained.epochs) + 1)
    axes.plot(numbers, [epoch.train_loss for epoch in trained.epochs], marker="o", label="train")
    axes.plot(numbers, [epoch.dev_loss for epoch in trained.epochs], marker="s", label="dev")
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return Figure("loss", "Loss by epoch. The epoch with the lowest dev loss is kept.", figure)
