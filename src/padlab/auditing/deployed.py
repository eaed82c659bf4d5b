"""Auditing the score tables that padlab itself wrote, at their detector's own thresholds.

Such tables need no interpreting, so they bypass the reader of other people's tables.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from padlab.auditing.counting import audit_selection
from padlab.auditing.result import AuditFigures
from padlab.auditing.rules import DecisionRule, with_own_thresholds
from padlab.auditing.selection import (
    DECLINED,
    QUALITY_CODE,
    STATED_REASON,
    is_quality_check,
    select_rows,
    with_ignored,
)
from padlab.metrics.requirements import parse_requirements
from padlab.metrics.thresholds import OperatingPoint
from padlab.metrics.verdicts import DEFAULT_MARGIN
from padlab.runtime.spec import FIXED, DetectorSpec
from padlab.tables.columns import FITTED, with_optional_columns
from padlab.tables.read import Table, TableSource, read_table
from padlab.tables.values import parse_numbers


def own_table(source: TableSource, declined: Sequence[str] = ()) -> Table:
    """Read a score table of padlab's. `declined` holds further codes that stop an attack."""
    table = read_table(source, expect=("score",))
    frame = with_optional_columns(table.frame, FITTED, "code", "reason")
    return table.with_frame(frame).with_columns(
        parse_numbers(table, "score"),
        pl.coalesce("code", "reason").alias(STATED_REASON),
        (pl.col("code").is_in(declined).fill_null(False) | is_quality_check(frame)).alias(DECLINED),
        pl.when(is_quality_check(frame)).then("code").alias(QUALITY_CODE),
    )


def audit_as_deployed(
    spec: DetectorSpec,
    scores: TableSource,
    *,
    dev: TableSource | None = None,
    by: Sequence[str] = (),
    require: Sequence[str] = (),
    ignore_columns: Sequence[str] = (),
    declined: Sequence[str] = (),
) -> AuditFigures:
    """Audit scores at the detector's own thresholds. `dev` holds the scores that chose them."""
    threshold, sources = spec.threshold, [scores] if dev is None else [scores, dev]
    tables = [own_table(source, [*spec.checks, *declined]) for source in sources]
    selection = select_rows([with_ignored(own, ignore_columns) for own in tables])
    is_chosen = dev is not None and threshold.operating_point != FIXED
    rule = DecisionRule(
        sign=1.0,
        threshold=threshold.value,
        point=OperatingPoint.parse(threshold.operating_point) if is_chosen else None,
        group_thresholds=threshold.by_group,
        group_column=spec.groups.column if spec.groups and threshold.by_group else None,
        origin="the detector's own",
    )
    selection = replace(with_own_thresholds(selection, rule), declared={"declined": declined})
    return audit_selection(selection, rule, by, DEFAULT_MARGIN, parse_requirements(require))
