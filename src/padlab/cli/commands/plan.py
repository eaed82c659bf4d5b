import json
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.cli.options import Repeated, repeatable


def plan(
    context: Context,
    require: Annotated[list[str], repeatable("RATE=LIMIT", "What to show, as in bpcer=0.05.")],
    expect: Annotated[
        Repeated, repeatable("RATE=VALUE", "The detector's true rate; else half the limit.")
    ] = None,
    power: Annotated[float, Option(help="The chance that every requirement is shown.")] = 0.8,
    attack_types: Annotated[int, Option(help="APCER must hold for each of this many.")] = 1,
    groups: Annotated[int, Option(help="BPCER must hold in each of this many.")] = 1,
    captures: Annotated[int, Option(help="How many of each kind a person gives.")] = 1,
    correlation: Annotated[
        float | None, Option(help="How alike a person's captures are in being wrong, 0 to 1.")
    ] = None,
    as_json: audit_options.AsJson = False,
) -> None:
    """Say how many people and attacks a requirement needs, before collecting them."""
    from padlab.report.plan_text import plan_text

    result = padlab.plan(**options.typed_options(context, "as_json"))
    print(json.dumps(result.to_dict(), indent=2) if as_json else plan_text(result))
