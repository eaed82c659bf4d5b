from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from padlab.cli import options
from padlab.errors import PadlabError
from padlab.export.quantisation import Precision
from padlab.extras import require_extra

Repeated = list[str] | None


def register(app: Typer) -> None:
    app.command()(run)


def run(
    data: options.Data,
    out: Annotated[Path, Option(help="The run folder to write.")],
    modality: Annotated[Literal["face", "finger"], Option(help="What the captures show.")] = "face",
    model: Annotated[str, Option(help="A name from `padlab models`, or timm:NAME.")] = "dino",
    roi: options.Roi = "auto",
    hold_out: Annotated[
        Repeated, Option(metavar="COLUMN=VALUE", help="Make this value the test set. Repeatable.")
    ] = None,
    no_test: Annotated[bool, Option("--no-test", help="Final fit: set no test aside.")] = False,
    by: options.By = None,
    operating_point: options.OperatingPointOption = "eer",
    epochs: Annotated[int | None, Option(help="For models that are fine-tuned.")] = None,
    seed: options.Seed = 0,
    precision: Annotated[Precision, Option(help="auto: int8 if it keeps the decisions.")] = "auto",
    path_pattern: options.PathPattern = None,
    protocol: options.Protocol = None,
    frames: options.Frames = 15,
    where: options.Where = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    finder: Annotated[Path | None, Option(help="A finder from `padlab roi train`.")] = None,
    enhance: Annotated[
        Literal["none", "clahe", "by-group"], Option(help="CLAHE and gamma before the model.")
    ] = "none",
    group_column: Annotated[
        str, Option(help="The column for --enhance by-group and --group-thresholds.")
    ] = "ethnicity",
    group_contrast: Annotated[
        Repeated, Option(metavar="GROUP=CLIP,GAMMA", help="A group's enhancement. Repeatable.")
    ] = None,
    group_thresholds: Annotated[
        bool, Option("--group-thresholds", help="Fix one threshold for each group.")
    ] = False,
    model_option: Annotated[
        Repeated, Option(metavar="NAME=VALUE", help="A model's own option. Repeatable.")
    ] = None,
    size: Annotated[int | None, Option(help="The side of each view, in pixels.")] = None,
    batch_size: Annotated[int | None, Option(help="Captures in each training step.")] = None,
    learning_rate: Annotated[float | None, Option(help="The optimiser's first rate.")] = None,
    no_augment: Annotated[
        bool, Option("--no-augment", help="Train on the captures as they are.")
    ] = False,
    random_weights: Annotated[
        bool, Option("--random-weights", help="Start from no pretrained weights.")
    ] = False,
    cache: Annotated[Path | None, Option(help="A crop cache to share between runs.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a detector on labelled captures, test it, and write its report."""
    require_extra("train", "run")
    from padlab.cli.summary import print_run_summary
    from padlab.runs.settings import RunSettings
    from padlab.runs.train import run as train

    source = options.data_source(
        data,
        path_pattern=path_pattern,
        protocol=protocol,
        frames=frames,
        bona_fide_label=bona_fide_label,
        columns=column,
        where=where,
    )
    with options.as_options():
        settings = RunSettings.model_validate(
            {
                "data": source,
                "modality": modality,
                "roi": roi,
                "finder": finder,
                "seed": seed,
                "hold_out": hold_out or (),
                "no_test": no_test,
                "model": model,
                "model_options": options.pairs(model_option, "--model-option"),
                "size": size,
                "random_weights": random_weights,
                "epochs": epochs,
                "batch_size": batch_size,
                "learning_rate": learning_rate,
                "augment": False if no_augment else None,
                "enhance": enhance,
                "group_column": group_column,
                "group_contrasts": _contrasts(group_contrast),
                "group_thresholds": group_thresholds,
                "operating_point": operating_point,
                "precision": precision,
                "by": by or (),
            }
        )
    print_run_summary(train(settings, out, overwrite=overwrite, cache=cache), out)


def _contrasts(typed: Repeated) -> dict[str, dict[str, str]]:
    contrasts = {}
    for group, numbers in options.pairs(typed, "--group-contrast").items():
        if numbers.count(",") != 1:
            raise PadlabError(f"--group-contrast takes GROUP=CLIP,GAMMA, such as {group}=2.5,1.3.")
        contrasts[group] = dict(zip(("clip_limit", "gamma"), numbers.split(","), strict=True))
    return contrasts
