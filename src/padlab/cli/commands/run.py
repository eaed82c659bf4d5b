from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.cli.console import as_typed
from padlab.cli.options import Repeated, repeatable
from padlab.export import Precision
from padlab.support.errors import PadlabError
from padlab.support.progress import printable


@options.reads_samples
@options.taking(audit_options.DOCUMENT)
def run(
    context: Context,
    data: options.Data,
    out: Annotated[Path, Option(help="The run folder to write.")],
    modality: options.Modality = "face",
    model: Annotated[
        str | None,
        Option(
            help="A name from `padlab models`, timm:NAME, probe:NAME or FILE.py:FUNCTION. "
            "[default: padlab-face, or dino for fingers]"
        ),
    ] = None,
    roi: options.Roi = "auto",
    hold_out: Annotated[
        Repeated, repeatable("COLUMN=VALUE", "Make this value the test set.")
    ] = None,
    no_test: Annotated[bool, Option("--no-test", help="Final fit: set no test aside.")] = False,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from padlab-face and its data.")
    ] = False,
    by: options.By = None,
    operating_point: options.OperatingPoint = None,
    require: audit_options.Require = None,
    balance: Annotated[
        str | None, Option(metavar="COLUMN", help="Weigh its groups alike within each class.")
    ] = None,
    epochs: Annotated[int | None, Option(help="For models that are fine-tuned.")] = None,
    seed: options.Seed = 0,
    precision: Annotated[Precision, Option(help="auto: int8 if it keeps the accuracy.")] = "auto",
    finder: options.Finder = None,
    enhance: Annotated[
        Literal["none", "clahe", "by-group"], Option(help="CLAHE and gamma before the model.")
    ] = "none",
    group_column: Annotated[
        str, Option(help="The column for --enhance by-group, --group-thresholds or a loss.")
    ] = "ethnicity",
    group_contrast: Annotated[
        Repeated, repeatable("GROUP=CLIP,GAMMA", "A group's enhancement.")
    ] = None,
    group_thresholds: Annotated[
        bool, Option("--group-thresholds", help="Fix one threshold for each group.")
    ] = False,
    model_option: Annotated[Repeated, repeatable("NAME=VALUE", "A model's own option.")] = None,
    loss: Annotated[
        str | None, Option(metavar="FILE.py:FUNCTION", help="A loss of your own.")
    ] = None,
    size: Annotated[int | None, Option(help="The side of each view, in pixels.")] = None,
    stretch: Annotated[
        bool, Option("--stretch", help="Stretch the box to each view, and cut no square around it.")
    ] = False,
    batch_size: Annotated[int | None, Option(help="Captures in each training step.")] = None,
    learning_rate: Annotated[float | None, Option(help="The optimiser's first rate.")] = None,
    no_augment: Annotated[
        bool, Option("--no-augment", help="Train on the captures as they are.")
    ] = False,
    no_capture_checks: Annotated[
        bool, Option("--no-capture-checks", help="Judge dark, blurred and other unfit captures.")
    ] = False,
    random_weights: options.RandomWeights = False,
    cache: Annotated[
        Path | None, Option(help="Keep the crops in this folder, for later runs.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt padlab-face to your captures, or train another detector. Test it and report."""
    from padlab.cli.summary import print_run_summary

    audit_options.check_document(context, data, titles_out=False)
    typed = options.typed_options(context, *audit_options.DOCUMENT)
    for group, numbers in typed.get("group_contrasts", {}).items():
        if numbers.count(",") != 1:
            raise PadlabError(f"--group-contrast takes GROUP=CLIP,GAMMA, such as {group}=2.5,1.3.")
        clip_limit, gamma = numbers.split(",")
        typed["group_contrasts"][group] = {"clip_limit": clip_limit, "gamma": gamma}
    audit = padlab.train(data, **typed).audit
    print_run_summary(audit, out)
    print(printable(f"Next:     padlab score {as_typed(out / 'detector')} YOUR_PHOTO.jpg"))
    if document := audit_options.write_document(context, audit, f"Audit of {out.name}"):
        print(printable(f"Document: {document}"))
    audit_options.exit_with(audit.verdict)
