"""The text that `padlab plan` prints."""

import textwrap

from padlab.metrics.sample_size import CollectionPlan, SampleSize
from padlab.report.wording import counted
from padlab.support.terminal import terminal_table


def plan_text(plan: CollectionPlan) -> str:
    header = ("Requirement", "Expected", "People", "Captures in all", "People if none errs")
    rows = [
        (
            str(size.requirement),
            f"{100 * size.expected:g}%",
            f"{size.subjects:,} × {size.scopes}" if size.scopes > 1 else f"{size.subjects:,}",
            f"{size.captures:,}",
            f"{size.subjects_if_no_errors:,}",
        )
        for size in plan.sizes
    ]
    alike = (
        "More captures of the same people raise that chance, but cannot replace people."
        if plan.correlation is None
        else f"This assumes that a person's errors have a correlation of {plan.correlation:g}."
    )
    notes = (
        f"At the expected rates, the chance that the verdict is “met” (the power) is "
        f"{min(plan.power, 0.99):.0%}. {alike} The threshold must be fixed on other people."
    )
    needs = "\n".join(textwrap.fill(_need(size), 100) for size in plan.sizes)
    table = terminal_table([header, *rows], right=(1, 2, 3, 4))
    return f"{needs}\n\n{table}\n\n{textwrap.fill(notes, 100)}"


def _need(size: SampleSize) -> str:
    people, limit = f"{size.subjects:,} people", f"{100 * size.requirement.limit:g}%"
    if size.requirement.metric == "apcer":
        attacks = counted(size.captures_each, "attack")
        if size.scopes > 1:
            attacks += f" of each of the {size.scopes} types"
        return (
            f"Make {attacks} on each of {people}, to show that at most {limit} of attacks are let "
            "in (APCER)."
        )
    if size.scopes > 1:
        people += f" in each of the {size.scopes} groups"
    return (
        f"Take {counted(size.captures_each, 'live capture')} from each of {people}, to show that "
        f"at most {limit} are turned away (BPCER)."
    )
