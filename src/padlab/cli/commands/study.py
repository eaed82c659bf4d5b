import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from padlab.cli import options
from padlab.cli.options import Repeated, repeatable
from padlab.support.errors import PadlabError
from padlab.support.extras import require_extra
from padlab.support.progress import printable


@options.reads_samples
def study(
    context: Context,
    name: Annotated[
        str | None,
        Argument(
            metavar="NAME|FILE.toml",
            help="A built-in study (cross-dataset, oulu-npu, face-fairness or finger-devices), "
            "or your own study file.",
        ),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Argument(help="A manifest, a folder of class folders, or the root of a known data set."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The study folder to write. An unfinished study there is resumed.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The column whose groups are compared.")
    ] = None,
    hold_out: Annotated[
        Repeated,
        repeatable(
            "COLUMN=VALUE",
            "Use a single split, in which rows with this value are never trained on.",
        ),
    ] = None,
    borrow: Annotated[
        Repeated,
        repeatable(
            "DEVICE=OTHER",
            "For a device that has only attacks, use the bona fide captures of another device.",
        ),
    ] = None,
    model: Annotated[
        Repeated,
        repeatable(
            "NAME",
            "Run only this model of the study, or those that match a pattern such as 'colfig*'. "
            "Any other model that `padlab run` takes, such as FILE.py:FUNCTION, is added to it.",
        ),
    ] = None,
    model_option: Annotated[
        Repeated, repeatable("NAME=VALUE", "Set an option of the models that --model adds.")
    ] = None,
    split: Annotated[Repeated, repeatable("NAME", "Run only this split.")] = None,
    variant: Annotated[
        Repeated, repeatable("NAME", "Run only this variant, which may be an optional one.")
    ] = None,
    seed: Annotated[
        list[int] | None,
        Option(
            min=0,
            max=2**32 - 1,
            help="Train with this seed instead of the study's own. Repeatable.",
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            min=1,
            help="The number of passes over the training set, for models that are fine-tuned.",
        ),
    ] = None,
    set_: Annotated[
        Repeated,
        Option(
            "--set",
            metavar="SETTING=VALUE",
            help="Change a setting in every cell, as in batch_size=16. Repeatable.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the splits and the cells, without training.")
    ] = False,
    print_toml: Annotated[
        bool, Option("--print-toml", help="Print the study's file, to start your own from.")
    ] = False,
    report_only: Annotated[
        bool, Option("--report-only", help="Report on the last command's cells that have finished.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Rerun the cells whose settings or data have changed.")
    ] = False,
) -> None:
    """Train and compare several models in one report.

    A study is a grid of models, splits, variants and seeds. Each combination, called a cell, is one
    run.
    """
    if print_toml:
        if data or not name or options.typed_options(context, "print_toml"):
            raise PadlabError(
                "--print-toml takes a study alone: padlab study NAME --print-toml.",
                "conflicting_options",
            )
        from padlab.studies.study_file import study_text

        _print(study_text(name).splitlines())
        return
    if out is None:
        raise PadlabError("Give the study's folder with --out.", "missing_option")
    if report_only and (name or options.typed_options(context, "out", "report_only")):
        raise PadlabError(
            "--report-only reads all that it needs from --out. Give it nothing else.",
            "conflicting_options",
        )
    if report_only:
        from padlab.studies.write_report import write_report

        _print(write_report(out).lines())
        return
    if not (name and data):
        raise PadlabError(
            "Give a study and its data: padlab study NAME|FILE.toml DATA --out DIR.",
            "missing_option",
        )
    require_extra("train", "study")
    from padlab.data.samples import DataSource
    from padlab.studies.grid import Choices
    from padlab.studies.workflow import run_study

    source = DataSource(paths=tuple(data), **options.reading(context))
    settings = {key: _value(typed) for key, typed in options.pairs(set_, "--set").items()}
    choices = Choices(
        models=model or (),
        model_options=options.pairs(model_option, "--model-option"),
        splits=split or (),
        variants=variant or (),
        seeds=seed or (),
        group=group,
        hold_out=hold_out or (),
        borrow=options.pairs(borrow, "--borrow"),
        settings=settings | ({"epochs": epochs} if epochs else {}),
    )
    _print(run_study(name, source, choices, out, dry_run=dry_run, overwrite=overwrite))


def _value(typed: str) -> object:
    """Parse a TOML value. Text that is not valid TOML is taken as a string."""
    try:
        return tomllib.loads(f"value = {typed}")["value"]
    except tomllib.TOMLDecodeError:
        return typed


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
