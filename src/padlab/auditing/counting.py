"""Computing an audit's figures from the selected rows and a decision rule."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from padlab.auditing import cautions
from padlab.auditing.columns import asks_for_search, parse_by
from padlab.auditing.confounding import BOB_COLUMNS, find_confounders
from padlab.auditing.groups import (
    Grouping,
    WhatIf,
    compare_groups,
    own_thresholds,
    summarise_groups,
)
from padlab.auditing.merging import Merges
from padlab.auditing.privacy import personal_in_report
from padlab.auditing.requirements import (
    Level,
    NotShownReason,
    Outcomes,
    RequirementResult,
    judge_requirements,
)
from padlab.auditing.result import AuditFigures, NonResponses, ThresholdSource, Transactions, Videos
from padlab.auditing.roles import role_of
from padlab.auditing.rows import (
    Rows,
    code_attack_types,
    is_pass_or_fail,
    per_video,
    with_presumed_attacks,
)
from padlab.auditing.rules import AS_GIVEN, DecisionRule, own_groups
from padlab.auditing.search import search
from padlab.auditing.selection import QUALITY_CODE, STATED_REASON, UNSCORED, Selection
from padlab.auditing.summary import Summary
from padlab.auditing.transactions import best_attempts, first_attempts
from padlab.metrics.requirements import Requirement
from padlab.metrics.thresholds import choose_threshold
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import (
    INSTRUMENT,
    SECONDS,
    TRANSACTION,
    is_given,
    is_synthetic,
    visible_columns,
)
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK
from padlab.tables.names import merge_notes, merge_spellings
from padlab.tables.ranges import as_numbers
from padlab.tables.read import Table
from padlab.tables.sharing import personal_values
from padlab.tables.values import as_names


def audit_selection(
    selection: Selection,
    rule: DecisionRule,
    by: Sequence[str],
    margin: float,
    required: Sequence[Requirement] = (),
    merge: Sequence[str] = (),
) -> AuditFigures:
    if not 0 < margin < 1:
        raise PadlabError(
            f"{option('margin')} is a fraction between 0 and 1, such as 0.01 for one percentage "
            f"point; got {margin:g}.",
            "bad_option",
        )
    named = parse_by(selection.test, by)
    if "skin_lightness" in named and "brightness" in selection.test.frame.columns:
        # The lightness of skin in a photo depends largely on the lighting, so show both.
        named.setdefault("brightness", ["brightness"])
    grouped = [column for columns in named.values() for column in columns]
    merges = Merges.parse(merge, selection.test, named)
    groupings = {name: merges.columns(columns) for name, columns in named.items()}
    dev_table = selection.dev and merges.applied(selection.dev)
    selection = replace(selection, test=merges.applied(selection.test), dev=dev_table)
    # NumPy releases the GIL, so the dev set is processed on a second core.
    with ThreadPoolExecutor(1) as pool:
        dev_rows = pool.submit(_dev_rows, selection.dev, groupings)
        test, dev = Rows.of(selection.test, groupings), dev_rows.result()
        threshold, source = threshold_of(selection, rule, test, dev)
        curves = not selection.decisions_only
        curves &= dev is not None or not is_pass_or_fail(selection.test, rule.sign)
        from_dev = pool.submit(_from_dev, test, dev, threshold, rule.sign)
        overall = Summary.of(test.presentations(threshold), curves=curves)
        values = {
            name: summarise_groups(test, name, threshold, curves=curves) for name in groupings
        }
        confounders = {
            name: find_confounders(selection.test, c, named[name]) for name, c in groupings.items()
        }
        in_both = cautions.subjects_in_both(selection)
        on_dev, what_if = from_dev.result()
    groups = {
        name: Grouping(
            found, compare_groups(found, margin), what_if.get(name, {}), confounders[name]
        )
        for name, found in values.items()
    }
    synthetic, own = is_synthetic(selection.test.frame), rule.group_thresholds
    chosen = source in ("dev", "test")
    frame = selection.test.frame
    unscored = int(frame[UNSCORED].sum()) if UNSCORED in frame.columns else 0
    left_out = selection.left_out | {"unscored": unscored}
    caveats = [
        *cautions.upside_down(overall, on_dev, rule),
        *([cautions.SYNTHETIC] if synthetic else []),
        *([cautions.NO_TEST] if selection.on_dev else []),
        *([cautions.CHOSEN_ON_TEST] if source == "test" else []),
    ]
    warnings = [
        *caveats,
        *(cautions.small_dev_set(on_dev or overall, rule.operating_point) if chosen else []),
        *(cautions.unused_thresholds(own, own_groups(selection.test, rule)) if own else []),
        *cautions.left_out(left_out),
        *cautions.overlap(selection, in_both),
        *cautions.missing_subjects(selection.test),
        *selection.notes,
        *merge_notes(frame, dict.fromkeys(["attack_type", *grouped])),
    ]

    def summaries(table: Table) -> tuple[Summary, dict[str, dict[str, Summary]]]:
        rows = Rows.of(table, groupings)
        by_group = {
            name: summarise_groups(rows, name, threshold, curves=curves) for name in groupings
        }
        return Summary.of(rows.presentations(threshold), curves=curves), by_group

    found, table = None, selection.test
    if any(asks_for_search(table, name) for name in as_names(by)):
        found = search(table, threshold, [*selection.status_columns, *BOB_COLUMNS])
    slices = {
        f"_slice_{n}": own for n, own in enumerate(found.slices if found else ()) if own.found
    }
    table = table.with_columns(*(pl.Series(name, own.rows) for name, own in slices.items()))
    kept = {**groupings, "": list(slices)}
    levels = _levels(table, kept, rule, threshold)
    parts = {name: own.part for name, own in slices.items()}

    def outcomes(tables: Mapping[Level, Table]) -> list[Outcomes]:
        return [Outcomes(level, own, threshold, groupings, parts) for level, own in tables.items()]

    results: list[RequirementResult] = []
    if required:
        # A level that gathers no rows only repeats the one below it.
        lowest = {own.frame.height: level for level, own in reversed(levels.items())}
        counted = outcomes(
            {level: own for level, own in levels.items() if level in lowest.values()}
        )
        worst, presumed = counted, with_presumed_attacks(table, threshold)
        if presumed is not table:
            tables = _levels(presumed, kept, rule, threshold)
            worst = outcomes({own.level: tables[own.level] for own in counted})
        leakage = _leakage_reason(selection, source, in_both)
        results = [own.barred_by(leakage) for own in judge_requirements(required, counted, worst)]
    videos, searched = levels.get("video"), found.attributes if found else ()
    declared = [*grouped, column_name(rule.group_column or "")]
    words = {**selection.declared, "merged": merge}
    if any(own.metric == "apcer" for own in required):
        codes = frame[QUALITY_CODE].filter(frame["score"].is_nan() & (frame["label"] == ATTACK))
        words["declined_by_default"] = sorted(codes.drop_nulls().unique())
    figures = AuditFigures(
        threshold=None if source == "decisions" else rule.sign * threshold + 0.0,
        threshold_source=source,
        rule=rule,
        margin=margin,
        dev=on_dev,
        overall=overall,
        groups=groups,
        videos=Videos(rule.video_score, *summaries(videos)) if videos else None,
        on_dev=selection.on_dev,
        synthetic=synthetic,
        left_out=left_out,
        warnings=warnings,
        caveats=caveats,
        required=required,
        requirements=results,
        shared_rows=selection.shared_rows,
        read_as={
            typed: role_of(name, selection, declared, searched)
            for typed, name in selection.headers.items()
        },
        declared_words={meaning: list(own) for meaning, own in words.items() if own},
        search=found,
        non_responses=_non_responses(frame),
        instruments=_instruments(selection.test),
        seconds=_processing_times(selection.test),
        excluded=selection.excluded,
        personal_columns=personal_in_report(selection, rule, grouped, found, results),
    )
    if "transaction" not in levels:
        return figures
    of_all, by_group = summaries(levels["transaction"])
    first = first_attempts(videos or table)
    compared = {
        name: Grouping(found, compare_groups(found, margin), {}, confounders[name])
        for name, found in by_group.items()
    }
    transactions = Transactions(of_all, compared, summaries(first)[0] if first else None)
    return replace(figures, transactions=transactions)


def _levels(
    table: Table, groupings: Mapping[str, Sequence[str]], rule: DecisionRule, threshold: float
) -> dict[Level, Table]:
    """Return a row for each capture, each video and each transaction, where the table has them."""
    levels: dict[Level, Table] = {"capture": table}
    if videos := per_video(table, groupings, rule.video_score):
        levels["video"] = videos
    if is_given(table.frame, TRANSACTION):
        levels["transaction"] = best_attempts(videos or table, threshold)
    return levels


def _instruments(table: Table) -> dict[str, int]:
    """Count the different instruments of each attack type, if the table names any."""
    if not is_given(table.frame, INSTRUMENT):
        return {}
    types, names = code_attack_types(table), merge_spellings(table.frame, [INSTRUMENT])[INSTRUMENT]
    each = {kind: names.filter(types.codes == code) for code, kind in enumerate(types.names)}
    return {kind: own.drop_nulls().n_unique() for kind, own in each.items() if len(own)}


def _processing_times(table: Table) -> dict[str, dict[str, float]]:
    """Summarise the column `seconds` for each class."""
    if not is_given(table.frame, SECONDS):
        return {}
    rows = table.frame.select("label", seconds=as_numbers(table.frame[SECONDS])).drop_nulls()
    seconds = pl.col("seconds")
    times = rows.group_by("label").agg(
        count=pl.len(),
        mean=seconds.mean(),
        median=seconds.median(),
        p95=seconds.quantile(0.95, "higher"),
        longest=seconds.max(),
    )
    return {own.pop("label"): own for own in times.sort("label", descending=True).to_dicts()}


def _non_responses(frame: pl.DataFrame) -> list[NonResponses]:
    """Count the non-responses by their reason, with the most common reason first."""
    is_attack = pl.col("label") == ATTACK
    rows = _without_names(frame.filter(pl.col("score").is_nan()))
    personal = personal_values(rows, STATED_REASON)
    counts = (
        rows.group_by(STATED_REASON)
        .agg(bona_fide=(~is_attack).sum(), attacks=is_attack.sum())
        .sort(pl.col("bona_fide") + pl.col("attacks"), STATED_REASON, descending=[True, False])
    )
    return [
        NonResponses(why, live, attacks, why in personal) for why, live, attacks in counts.rows()
    ]


def _without_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Take each row's own file and person out of its reason, so that reasons can be counted."""

    def plain(reason: str | None, path: str | None, subject: str | None) -> str | None:
        file = PurePath(path).name if path else None
        for name, word in ((file, "[file]"), (subject, "[subject]")):
            if reason and name and name in reason and not name.isdecimal():
                reason = re.sub(rf"(\S*[/\\])?(?<!\w){re.escape(name)}(?!\w)", word, reason)
        return reason

    names = (
        pl.col(name) if name in rows.columns else pl.lit(None).alias(name)
        for name in ("path", "subject")
    )
    reasons = [plain(*row) for row in rows.select(STATED_REASON, *names).iter_rows()]
    return rows.with_columns(pl.Series(STATED_REASON, reasons, pl.String))


def _leakage_reason(
    selection: Selection, source: ThresholdSource, in_both: int
) -> NotShownReason | None:
    """Return why the test is not independent of the detector or its threshold, or None."""
    if selection.on_dev:
        return "no_test"
    if source == "test" or (source == "dev" and selection.tested_in_dev):
        return "threshold_from_test"
    fitted = selection.trained_subjects or selection.seen_people or selection.seen_captures
    seen = fitted or (source == "dev" and in_both)
    return "seen_subjects" if seen else None


def _dev_rows(table: Table | None, groupings: Mapping[str, Sequence[str]]) -> Rows | None:
    if table is None:
        return None
    present = {*visible_columns(table.frame), *(c for c in table.frame.columns if c[:1] == "_")}
    return Rows.of(table, {name: c for name, c in groupings.items() if set(c) <= present})


def _from_dev(
    test: Rows, dev: Rows | None, threshold: float, sign: float
) -> tuple[Summary | None, dict[str, dict[str, WhatIf]]]:
    if dev is None:
        return None, {}
    what_if = {name: own_thresholds(test, dev, name, sign) for name in dev.groups}
    return Summary.of(dev.presentations(threshold), curves=True), what_if


def threshold_of(
    selection: Selection, rule: DecisionRule, test: Rows, dev: Rows | None
) -> tuple[float, ThresholdSource]:
    """Return the threshold, on the scale where higher means bona fide, and where it came from."""
    if selection.decisions_only or rule.own_decisions:
        return 0.5, "decisions"
    if rule.threshold is not None:
        chosen_on_dev = rule.origin != AS_GIVEN and rule.point and dev
        return rule.sign * rule.threshold, "dev" if chosen_on_dev else "given"
    (bona_fide, attacks), point = (dev or test).by_class(), rule.operating_point
    lacks_bona_fide = point.kind != "apcer" and not bona_fide.size
    if lacks_bona_fide or (point.kind != "bpcer" and not attacks):
        lack = (
            f"{(selection.dev or selection.test).name} has no scored "
            f"{'bona fide' if lacks_bona_fide else 'attacks'}{' in dev' if dev else ''}, so the "
            f"operating point {point} cannot be found."
        )
        fix = f"Give {option('threshold')}, or a {option('dev')} table with both classes."
        causes = cautions.left_out(selection.left_out)
        raise PadlabError(" ".join([lack, *causes, fix]), "too_few_captures")
    return choose_threshold(bona_fide, attacks, point), "dev" if dev else "test"
