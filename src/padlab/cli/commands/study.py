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
    out: Annotated[Path, Option(help="The study folder to write, or to go on with.")],
    name: Annotated[
        str | None,
        Argument(
            metavar="NAME|FILE.toml",
            help="cross-dataset, oulu-npu, face-fairness, finger-devices or a study file.",
        ),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Argument(help="A manifest, a folder of class folders, or the root of a known data set."),
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The column whose values are compared.")
    ] = None,
    hold_out: Annotated[
        Repeated, repeatable("COLUMN=VALUE", "Use one split that never trains on this.")
    ] = None,
    borrow: Annotated[
        Repeated, repeatable("DEVICE=OTHER", "Lend bona fide to a device with none.")
    ] = None,
    model: Annotated[Repeated, repeatable("NAME", "Only this model, or 'colfig*'.")] = None,
    split: Annotated[Repeated, repeatable("NAME", "Only this split.")] = None,
    variant: Annotated[Repeated, repeatable("NAME", "Only this variant.")] = None,
    seed: Annotated[
        list[int] | None,
        Option(min=0, max=2**32 - 1, help="Train with this seed instead. Repeatable."),
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="For models that are fine-tuned.")] = None,
    set_: Annotated[
        Repeated,
        Option("--set", metavar="SETTING=VALUE", help="Change it in every cell. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the splits and the cells, and stop.")
    ] = False,
    report_only: Annotated[
        bool, Option("--report-only", help="Write the report from the cells finished so far.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Run again the cells whose settings or data changed.")
    ] = False,
) -> None:
    """Run models × splits × variants × seeds, and write one report that compares them."""
    if report_only and (name or options.typed_options(context, "out", "report_only")):
        raise PadlabError("--report-only reads all that it needs from --out. Give it nothing else.")
    if report_only:
        from padlab.studies.write_report import write_report

        _print(write_report(out).lines())
        return
    if not (name and data):
        raise PadlabError("Give a study and its data: padlab study NAME|FILE.toml DATA --out DIR.")
    require_extra("train", "study")
    from padlab.data.samples import DataSource
    from padlab.studies.grid import Choices
    from padlab.studies.workflow import run_study

    source = DataSource(paths=tuple(data), **options.reading(context))
    settings = {key: _value(typed) for key, typed in options.pairs(set_, "--set").items()}
    choices = Choices(
        models=model or (),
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
    """A TOML value, where a word needs no quotes."""
    try:
        return tomllib.loads(f"value = {typed}")["value"]
    except tomllib.TOMLDecodeError:
        return typed


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
