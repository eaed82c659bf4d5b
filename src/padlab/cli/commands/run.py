from dataclasses import replace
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
@options.with_shared(audit_options.DOCUMENT)
def run(
    context: Context,
    data: options.Data,
    out: Annotated[Path, Option(help="The run folder to write.")],
    modality: options.Modality = "face",
    model: Annotated[
        str | None,
        Option(
            help="The model to train: a name from `padlab models`, timm:NAME, probe:NAME or "
            "FILE.py:FUNCTION. [default: padlab-face, or dino for fingers]"
        ),
    ] = None,
    roi: options.Roi = "auto",
    hold_out: Annotated[
        Repeated,
        repeatable(
            "COLUMN=VALUE", "Use the rows with this value as the test set, as in device=cam-e."
        ),
    ] = None,
    no_test: Annotated[
        bool,
        Option(
            "--no-test",
            help="Set no test set aside, as for a final model. The report then gives the rates "
            "on dev.",
        ),
    ] = False,
    from_scratch: Annotated[
        bool,
        Option(
            "--from-scratch", help="Train on your captures alone, instead of adapting padlab-face."
        ),
    ] = False,
    labels_checked: Annotated[
        bool,
        Option(
            "--labels-checked",
            help="Say that you have looked at the live captures that padlab-face rejects, and "
            "that they are live. They are then learnt like any other.",
        ),
    ] = False,
    by: options.By = None,
    operating_point: options.OperatingPoint = None,
    require: audit_options.Require = None,
    ignore_column: audit_options.IgnoreColumn = None,
    declined: audit_options.Declined = None,
    balance: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Give the groups of this column equal weight in training, within each class.",
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(help="The number of passes over the training set, for models that are fine-tuned."),
    ] = None,
    seed: options.Seed = 0,
    precision: Annotated[
        Precision,
        Option(
            help="The detector's precision. auto uses int8 if that keeps the accuracy, and "
            "otherwise fp32."
        ),
    ] = "auto",
    finder: options.Finder = None,
    enhance: Annotated[
        Literal["none", "clahe", "by-group"],
        Option(
            help="Enhance contrast with CLAHE and gamma before the model: not at all, alike for "
            "everyone (clahe), or with settings for each group (by-group)."
        ),
    ] = "none",
    group_column: Annotated[
        str,
        Option(
            help="The column whose groups --enhance by-group, --group-thresholds and --loss use."
        ),
    ] = "ethnicity",
    group_contrast: Annotated[
        Repeated,
        repeatable(
            "GROUP=CLIP,GAMMA",
            "One group's CLAHE clip limit and gamma for --enhance by-group, as in dark=2.5,1.3.",
        ),
    ] = None,
    group_thresholds: Annotated[
        bool, Option("--group-thresholds", help="Choose a separate threshold for each group.")
    ] = False,
    model_option: Annotated[
        Repeated,
        repeatable(
            "NAME=VALUE",
            "Set an option of the model: one that `padlab models` lists, or a keyword of your own "
            "FILE.py:FUNCTION.",
        ),
    ] = None,
    loss: Annotated[
        str | None, Option(metavar="FILE.py:FUNCTION", help="Train with your own loss function.")
    ] = None,
    augmentation: Annotated[
        str | None,
        Option(metavar="FILE.py:FUNCTION", help="Augment with your own function, not padlab's."),
    ] = None,
    size: Annotated[
        int | None, Option(help="The side, in pixels, of each crop that the model sees.")
    ] = None,
    stretch: Annotated[
        bool,
        Option(
            "--stretch",
            help="Stretch the box around the face or fingertip to fill the crop, instead of "
            "cutting a square around it.",
        ),
    ] = False,
    batch_size: Annotated[
        int | None, Option(help="The number of captures in each training step.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(help="The learning rate at the start of training.")
    ] = None,
    no_augment: Annotated[
        bool,
        Option("--no-augment", help="Train on the captures as they are, without augmentation."),
    ] = False,
    no_capture_checks: Annotated[
        bool,
        Option(
            "--no-capture-checks",
            help="Turn off the capture checks, so that dark, blurred and other poor captures get "
            "a decision too.",
        ),
    ] = False,
    random_weights: options.RandomWeights = False,
    cache: Annotated[
        Path | None,
        Option(help="Keep the crops in this folder, so that later runs can reuse them."),
    ] = None,
    tables: Annotated[
        bool, Option("--tables", help="After the answers, print the main rates and the threshold.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a detector, test it and write a report.

    For faces, the default is to adapt padlab-face to your captures.
    """
    from padlab.cli.summary import print_run_summary
    from padlab.models.option_values import option_values

    audit_options.check_document(context, data, has_report=False)
    typed = options.typed_options(context, "tables", *audit_options.DOCUMENT)
    for group, numbers in typed.get("group_contrasts", {}).items():
        if numbers.count(",") != 1:
            raise PadlabError(
                f"--group-contrast takes GROUP=CLIP,GAMMA, such as {group}=2.5,1.3.", "bad_option"
            )
        clip_limit, gamma = numbers.split(",")
        typed["group_contrasts"][group] = {"clip_limit": clip_limit, "gamma": gamma}
    if model and model_option:
        typed["model_options"] = option_values(model, typed["model_options"])
    finished = padlab.train(data, **typed)
    print_run_summary(finished, out, with_tables=tables)
    print(printable(f"Next:     padlab score {as_typed(out / 'detector')} YOUR_PHOTO.jpg"))
    if context.params["pdf"]:
        audit = replace(finished.audit, run_page=finished.page)
        print(printable(f"Document: {audit_options.write_document(context, audit, None)}"))
    audit_options.exit_with(finished.audit.verdict)
