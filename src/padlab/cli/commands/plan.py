import json
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.cli.options import Repeated, repeatable


def plan(
    context: Context,
    require: Annotated[
        list[str],
        repeatable("RATE=LIMIT", "The limit that the test should prove, as in bpcer=0.05."),
    ],
    expect: Annotated[
        Repeated,
        repeatable(
            "RATE=VALUE",
            "The error rate that you expect the detector to have, as in bpcer=0.02. By "
            "default it is half the limit.",
        ),
    ] = None,
    power: Annotated[
        float,
        Option(
            help="The chance that the test proves every limit, if the expected rates are right."
        ),
    ] = 0.8,
    attack_types: Annotated[
        int, Option(help="The number of attack types. Each must meet the APCER limit.")
    ] = 1,
    groups: Annotated[
        int, Option(help="The number of groups of people. Each must meet the BPCER limit.")
    ] = 1,
    captures: Annotated[
        int,
        Option(help="The number of live captures, and of attacks of each type, for each person."),
    ] = 1,
    correlation: Annotated[
        float | None,
        Option(
            help="The correlation between errors on one person's captures, from 0 (independent) "
            "to 1 (all right or all wrong together)."
        ),
    ] = None,
    as_json: audit_options.AsJson = False,
) -> None:
    """Work out how many people and attacks a test needs.

    Run it before collecting data, with the limits that the test should prove.
    """
    from padlab.report.plan_text import plan_text

    result = padlab.plan(**options.typed_options(context, "as_json"))
    print(json.dumps(result.to_dict(), indent=2) if as_json else plan_text(result))
