from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Exit, Option

import padlab
from padlab.cli import options
from padlab.cli.audit_options import exit_with
from padlab.cli.options import Repeated, repeatable
from padlab.support.progress import printable


@options.reads_samples
def stress(
    context: Context,
    detector: options.AnyDetector,
    data: options.Data,
    out: Annotated[Path, Option(metavar="DIR", help="A folder for scores.csv and report.html.")],
    by: Annotated[
        Repeated, repeatable("COLUMN", "Give the rates for each group of this column.")
    ] = None,
    condition: Annotated[
        Repeated,
        repeatable(
            "NAME",
            "Try only this condition: blur, shake, noise, jpeg, low_resolution, dim_light, "
            "bright_light, colour_cast or distance.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="T",
            help="If DETECTOR is a function that gives scores and no decisions: its threshold.",
        ),
    ] = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"],
        Option(help="If DETECTOR is a function: what a higher score means."),
    ] = "bona_fide",
    retries: options.Retries = 3,
    timeout: options.Timeout = 300,
    group: options.Group = None,
    roi: options.Roi = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Find which poor conditions break a detector.

    Each capture is judged again after it has been spoilt by simulated blur, noise, poor light and
    more. The command exits 2 if a function failed on any picture, and 4 if most live captures or
    most attacks are errors before any change.
    """
    from padlab.cli.summary import print_opening
    from padlab.diagnosis.stress_opening import stress_answers
    from padlab.support.user_code import names_function

    if names_function(detector):
        options.refuse_typed(context, ("roi", "group"), "a function")
    else:
        options.refuse_typed(context, ("retries", "timeout"), "a detector of padlab's")
    result = padlab.stress(detector, data, **options.typed_options(context))
    print_opening(result.warnings, stress_answers(result.rates, is_complete=not result.failures))
    print(printable(f"Report: {result.path}"))
    if result.failures:
        raise Exit(2)
    if result.fails_unspoilt:
        exit_with("not_shown")
