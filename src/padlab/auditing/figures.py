"""Computing an audit's figures from the selected rows and a decision rule."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from padlab.auditing import cautions, unknown_columns
from padlab.auditing.answers import FAILURE_COLUMNS, STATED_REASON
from padlab.auditing.columns import asks_for_search, parse_by
from padlab.auditing.confounding import BOB_COLUMNS, find_confounders
from padlab.auditing.deciding import decided_by_group, is_pass_or_fail, own_groups
from padlab.auditing.groups import (
    Grouping,
    WhatIf,
    compare_groups,
    own_thresholds,
    summarise_groups,
)
from padlab.auditing.merging import Merges
from padlab.auditing.privacy import personal_in_report
from padlab.auditing.requirements import NotShownReason
from padlab.auditing.result import AuditFigures, NonResponses, ThresholdSource, Transactions, Videos
from padlab.auditing.roles import NO_ROLE, SEARCHED, STATUS, columns_read_as, roles_of
from padlab.auditing.rows import Rows, code_attack_types, per_video
from padlab.auditing.rules import DecisionRule
from padlab.auditing.search import search
from padlab.auditing.selection import UNSCORED, Selection
from padlab.auditing.summary import Summary
from padlab.auditing.transactions import best_attempts, first_attempts, has_transactions
from padlab.metrics.requirements import Requirement
from padlab.metrics.thresholds import choose_threshold
from padlab.support.advice import DetailedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import MEASURES, TAGS, is_synthetic, visible_columns
from padlab.tables.labels import ATTACK
from padlab.tables.names import merge_notes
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
            f"point; got {margin:g}."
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
        threshold, source = _threshold(selection, rule, test, dev)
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
    one_threshold = source != "decisions" and not own and not rule.is_padlabs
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
        *([cautions.ONE_THRESHOLD] if one_threshold and decided_by_group(selection.test) else []),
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

    videos = per_video(selection.test, groupings, rule.video_score)
    attempts = videos or selection.test
    best = best_attempts(attempts, threshold) if has_transactions(selection.test) else None
    found = None
    if any(asks_for_search(selection.test, name) for name in as_names(by)):
        found = search(selection.test, threshold, [*FAILURE_COLUMNS, *BOB_COLUMNS])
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
        leakage_reason=_leakage_reason(selection, source, in_both),
        unexplained_types=_unexplained_types(best or selection.test) if required else (),
        shared_rows=selection.shared_rows,
        read_as=roles_of(
            selection, [*grouped, rule.group_column or ""], found.attributes if found else ()
        ),
        search=found,
        non_responses=_non_responses(frame),
        excluded=selection.excluded,
        personal_columns=personal_in_report(selection, rule, grouped, found),
    )
    if best:
        of_all, by_group = summaries(best)
        first = first_attempts(attempts)
        compared = {
            name: Grouping(found, compare_groups(found, margin), {}, confounders[name])
            for name, found in by_group.items()
        }
        transactions = Transactions(of_all, compared, summaries(first)[0] if first else None)
        figures = replace(figures, transactions=transactions)
    question = next(_column_questions(figures, selection, best or selection.test, threshold), None)
    if question is None:
        return figures
    if not rule.is_padlabs:
        raise PadlabError(f"{selection.test.name}: {question}")
    # In a run, the model is already trained and must get its report, so this is only a warning.
    leakage_reason = figures.leakage_reason or "unexplained_column"
    return replace(figures, leakage_reason=leakage_reason, warnings=[*warnings, question.fact])


def _column_questions(
    figures: AuditFigures, selection: Selection, judged: Table, threshold: float
) -> Iterator[DetailedWarning]:
    """Yield questions about columns with no role. `judged` holds the rows that limits apply to."""
    frame, is_met = selection.test.frame, figures.verdict == "met"
    unknown = columns_read_as(selection, figures.read_as, NO_ROLE, SEARCHED)
    marking = columns_read_as(
        selection, figures.read_as, NO_ROLE, SEARCHED, STATUS, "code", "reason"
    )
    marking = {name: header for name, header in marking.items() if name not in (*MEASURES, *TAGS)}
    # Rows share a decision by chance far more often than a score. A table of decisions alone is
    # therefore questioned only if its verdict would be "met".
    if not selection.has_no_placeholders and (is_met or not selection.decisions_only):
        yield from unknown_columns.placeholder_scores(
            frame, marking, decisions_only=selection.decisions_only
        )
        yield from unknown_columns.possible_decisions(frame, unknown, threshold)
    for limit in (own.limit for own in figures.required if own.metric == "apcer" and is_met):
        rows = judged.frame if set(unknown) <= set(judged.frame.columns) else frame
        yield from unknown_columns.possible_attack_types(rows, unknown, threshold, limit)
        if figures.transactions is None:
            yield from unknown_columns.possible_attempts(frame, unknown, threshold, limit)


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


def _unexplained_types(table: Table) -> list[str]:
    """List the attack types that have a non-response for which no reason is given."""
    types, frame = code_attack_types(table), table.frame
    codes = set(types.codes[(frame["score"].is_nan() & frame[STATED_REASON].is_null()).to_numpy()])
    return [name for code, name in enumerate(types.names) if code in codes]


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


def _threshold(
    selection: Selection, rule: DecisionRule, test: Rows, dev: Rows | None
) -> tuple[float, ThresholdSource]:
    """Return the threshold, on the scale where higher means bona fide, and where it came from."""
    if selection.decisions_only or rule.own_decisions:
        return 0.5, "decisions"
    if rule.threshold is not None:
        # A padlab detector's rule records the operating point that its threshold was chosen at.
        chosen_on_dev = rule.is_padlabs and rule.point and dev
        return rule.sign * rule.threshold, "dev" if chosen_on_dev else "given"
    (bona_fide, attacks), point = (dev or test).by_class(), rule.operating_point
    lacks_bona_fide = point.kind != "apcer" and not bona_fide.size
    if lacks_bona_fide or (point.kind != "bpcer" and not attacks):
        raise PadlabError(
            f"{(selection.dev or selection.test).name} has no scored "
            f"{'bona fide' if lacks_bona_fide else 'attacks'}{' in dev' if dev else ''}, so the "
            f"operating point {point} cannot be found. Give {option('threshold')}, or a "
            f"{option('dev')} table with both classes."
        )
    return choose_threshold(bona_fide, attacks, point), "dev" if dev else "test"
