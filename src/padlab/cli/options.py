"""Options that several commands share."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from padlab.support.errors import PadlabError
from padlab.support.options import RENAMED, option

Repeated = list[str] | None


def repeatable(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=f"{meaning} Repeatable.")


Modality = Annotated[str, Option(help="What the captures show: face or finger.")]
Finder = Annotated[
    Path | None, Option(help="The folder of a fingertip finder that `padlab roi train` wrote.")
]
RandomWeights = Annotated[
    bool, Option("--random-weights", help="Start from random weights instead of pretrained ones.")
]
Data = Annotated[
    list[Path],
    Argument(help="A manifest, a folder of class folders, or the root of a known data set."),
]
DetectorFolder = Annotated[
    Path,
    Argument(
        metavar="DETECTOR",
        help="A detector folder, or a ready detector: padlab-face, padlab-face-strict or "
        "silent-face.",
    ),
]
AnyDetector = Annotated[
    str,
    Argument(
        metavar="DETECTOR",
        help="A detector folder, a ready detector (padlab-face, padlab-face-strict or "
        "silent-face), or your own Python function as FILE.py:NAME.",
    ),
]
Retries = Annotated[
    int,
    Option(
        min=0,
        help="If DETECTOR is a function: how many times to call it again after it raises an "
        "exception.",
    ),
]
Timeout = Annotated[
    float,
    Option(
        metavar="SECONDS",
        help="If DETECTOR is a function: how long to wait for one call, or 0 for no limit.",
    ),
]
SkipCheck = Annotated[
    Repeated, repeatable("CODE", "Turn off the capture check with this code, such as face_covered.")
]
Group = Annotated[
    str | None,
    Option(
        help="For a detector with its own threshold or enhancement for each group: the group "
        "to assume for captures that name none."
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result at --out.")]
Roi = Annotated[
    Literal["auto", "none"],
    Option(help="auto finds and crops the face or fingertip; none uses the whole image."),
]
By = Annotated[
    Repeated,
    repeatable(
        "COLUMN",
        "Give the rates for each group of this column. A+B combines two columns, and "
        "auto searches all columns for the groups with the most errors.",
    ),
]
OperatingPoint = Annotated[
    str | None,
    Option(
        metavar="OP",
        help="How to choose the threshold: eer for equal error rates, or a target such as "
        "apcer=0.05 or bpcer=0.01.",
    ),
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, help="The random seed for the split and the training.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="Say which of your columns holds one that padlab needs: label=class reads "
        "labels from your column 'class'. Repeatable.",
    ),
]
BonaFideLabel = Annotated[
    Repeated, repeatable("VALUE", "A label in your data that means bona fide, such as 1.")
]
AttackLabel = Annotated[
    Repeated, repeatable("VALUE", "A label in your data that means an attack, such as makeup.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The text encoding of tables that are not UTF-8, such as cp1252."),
]
MatchingNames = Annotated[
    Literal["same-person", "different-people"] | None,
    Option(
        metavar="WHO",
        help="Say whether subjects with matching names, such as 007 and 7 or the same name "
        "in two data sets, are one person: same-person or different-people.",
    ),
]
Frames = Annotated[
    int | None, Option(min=1, help="The number of frames to sample from each video. [default: 15]")
]

_READING = {
    "path_pattern": Annotated[
        str | None,
        Option(
            metavar="PATTERN",
            help="Read columns from folder names, as in '{device}/{subject}/{label}/*'.",
        ),
    ],
    "protocol": Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The protocol to use for a known data set. none ignores any split that the data "
            "come with.",
        ),
    ],
    "frames": Frames,
    "where": Annotated[
        Repeated, repeatable("COLUMN=VALUE", "Keep only the rows with this value in this column.")
    ],
    "column": Columns,
    "bona_fide_label": BonaFideLabel,
    "attack_label": AttackLabel,
    "encoding": Encoding,
    "matching_names": MatchingNames,
}
_PAIRS = ("column", "decision_value", "model_option", "group_contrast")


def pairs(typed: list[str] | None, flag: str) -> dict[str, str]:
    parsed = {}
    for item in typed or []:
        name, equals, value = item.partition("=")
        if not (name.strip() and equals):
            raise PadlabError(f"{flag} takes NAME=VALUE; got '{item}'.", "bad_option")
        if name.strip() in parsed:
            raise PadlabError(
                f"{flag} names '{name.strip()}' twice. Give it one value.", "conflicting_options"
            )
        parsed[name.strip()] = value.strip()
    return parsed


def typed_options(context: Context, *apart_from: str) -> dict[str, Any]:
    """Return the options that the user typed, as keywords. The library supplies the defaults."""
    keywords = {}
    for parameter in context.command.params:
        name, source = str(parameter.name), context.get_parameter_source(str(parameter.name))
        is_typed = parameter.param_type_name == "option" and source and source.name != "DEFAULT"
        if is_typed and name not in apart_from:
            value = context.params[name]
            value = pairs(value, parameter.opts[0]) if name in _PAIRS else value
            keywords[RENAMED.get(name, name)] = value
    return keywords


def refuse_typed(context: Context, names: Iterable[str], detector: str) -> None:
    """Refuse options that would have no effect on this kind of detector."""
    typed = typed_options(context)
    for keyword in (RENAMED.get(name, name) for name in names):
        if keyword in typed:
            raise PadlabError(
                f"{option(keyword)} has no effect on {detector}. Leave it out.", "unused_option"
            )


def with_shared(shared: Mapping[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add shared options to a command, which then reads their values from its context."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in shared.items()
            if name not in own
        ]

        def with_options(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        with_options.__name__, with_options.__doc__ = command.__name__, command.__doc__
        with_options.__dict__["__signature__"] = inspect.Signature([*own.values(), *added])
        return with_options

    return decorate


reads_samples = with_shared(_READING)


def reading(context: Context) -> dict[str, Any]:
    """Return the typed options that say how samples are read."""
    from padlab.data.samples import DataSource

    return {k: v for k, v in typed_options(context).items() if k in DataSource.model_fields}
