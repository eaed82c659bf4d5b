"""A collection plan in a terminal."""

import textwrap

from padlab.metrics.sample_size import CollectionPlan, SampleSize
from padlab.support.terminal import terminal_table


def plan_text(plan: CollectionPlan) -> str:
    header = ("Requirement", "Expected", "People", "Captures in all", "People if none errs")
    rows = [
        (
            str(size.requirement),
            f"{100 * size.expected:g}%",
            f"{size.subjects:,}" + f" × {size.scopes}" * (size.scopes > 1),
            f"{size.captures:,}",
            f"{size.subjects_if_no_errors:,}",
        )
        for size in plan.sizes
    ]
    alike = (
        "More captures of the same people raise that chance, but cannot replace people."
        if plan.correlation is None
        else f"It takes a person's errors to have a correlation of {plan.correlation:g}."
    )
    notes = (
        f"At the expected rates, the chance that the verdict is “met” (the power) is "
        f"{min(plan.power, 0.99):.0%}. {alike} The threshold must be fixed on other people."
    )
    needs = "\n".join(textwrap.fill(_need(size), 100) for size in plan.sizes)
    table = terminal_table([header, *rows], right=(1, 2, 3, 4))
    return f"{needs}\n\n{table}\n\n{textwrap.fill(notes, 100)}"


def _need(size: SampleSize) -> str:
    people, each, several = f"{size.subjects:,} people", size.captures_each, size.scopes > 1
    plural = "s" * (each > 1)
    if size.requirement.metric == "apcer":
        return (
            f"Make {each:,} attack{plural}{f' of each of the {size.scopes} types' * several} on "
            f"each of {people}, to show that at most {100 * size.requirement.limit:g}% of attacks "
            "are let in (APCER)."
        )
    return (
        f"Take {each:,} live capture{plural} from each of {people}"
        f"{f' in each of the {size.scopes} groups' * several}, to show that at most "
        f"{100 * size.requirement.limit:g}% are turned away (BPCER)."
    )
