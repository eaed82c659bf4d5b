"""The opening of a run's report, which leads with the best evidence for a new camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from padlab.auditing.result import AuditFigures
from padlab.data.checks.counts import split_sizes
from padlab.data.checks.findings import rows_in_use
from padlab.data.splitting.folds import dev_rows, site_column
from padlab.data.splitting.splits import fitted_rows
from padlab.ready import padlab_face
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.report import tables
from padlab.report.opening import answers
from padlab.report.opening_figures import summary_plot, summary_table
from padlab.report.page import Block, Command, Page, QuestionAndAnswer, Section, TextTable
from padlab.report.wording import counted, out_of
from padlab.runtime.spec import DetectorSpec
from padlab.tables.columns import FOLD
from padlab.tables.labels import is_bona_fide
from padlab.tables.names import value_key

_BY_SITE = ("Bona fide not accepted", "APCER (pooled)", "APNRR")


@dataclass(frozen=True)
class Sites:
    """Whether the test and dev rows were scored by a model that never saw their site or camera."""

    column: str | None
    test_is_new: bool = False
    test_is_known: bool = False
    """Whether every test row is from a site that was trained on. A mixed test is neither."""
    dev_is_new: bool = False

    @classmethod
    def of(cls, table: pl.DataFrame) -> "Sites":
        column = site_column(rows_in_use(table))
        if column is None:
            return cls(None)

        def of(rows: pl.DataFrame) -> set[str | None]:
            return {name and value_key(name) for name in rows[column].unique()}

        def is_new(scored: pl.DataFrame, fitted: pl.DataFrame) -> bool:
            # A row that names no site may come from any of them.
            own, known = of(scored), of(fitted)
            return bool(own) and None not in own | known and own.isdisjoint(known)

        test, dev, train = table.filter(split="test"), dev_rows(table), table.filter(split="train")
        folds = [
            is_new(own, train.filter(pl.col(FOLD).is_null() | pl.col(FOLD).ne_missing(fold)))
            for (fold,), own in dev.group_by(FOLD)
        ]
        fitted = fitted_rows(table)
        is_known = of(test) <= of(fitted) - {None}
        return cls(column, is_new(test, fitted), is_known, bool(folds) and all(folds))


def with_run_opening(
    page: Page,
    spec: DetectorSpec,
    table: pl.DataFrame,
    result: AuditFigures,
    dev: AuditFigures | None,
    changes: Sequence[str] = (),
) -> Page:
    """Put a run's answers in place of those of its audit, `result`.

    `table` holds the run's samples, and `dev` is the audit of its dev scores. Without `dev`, the
    detector was not trained on these samples, so nothing is known about its cameras. `changes`
    says what adapting gained and gave up, starting with the live captures and the attacks.
    """
    good, worst, enough = answers({"": result})
    sites = Sites.of(table) if dev else Sites(None)
    opening, sections = list(page.opening), list(page.sections)
    if dev is None:
        said = [good]
    elif sites.dev_is_new and not sites.test_is_new:
        # These figures are of single captures, so the table below them has every count.
        dev = replace(dev, videos=None, transactions=None, instruments={})
        how = f"Each training capture was scored by a model that never saw its {sites.column}."
        said = [
            _on_a_new_camera(how, answers({"": dev})[0]),
            QuestionAndAnswer("How sure is that?", [("", " ".join(_doubts(result)))]),
            *([] if result.on_dev else [_on_known_cameras(sites, result)]),
        ]
        left_out = {f"Without its {sites.column}": dev}
        verdicts = [summary_table({"": result})] if result.required else []
        opening = [summary_table(left_out), *verdicts, summary_plot({"": dev})]
        sections.insert(0, _left_out_section(sites, dev))
    elif sites.test_is_new:
        said = [_on_a_new_camera(f"No test {sites.column} was in this run's training.", good)]
    else:
        said = [
            QuestionAndAnswer("How good is it on a new camera?", [("", _why_not(sites, result))]),
            replace(good, question=f"What did {'dev' if result.on_dev else 'the test set'} show?"),
        ]
    if changes:
        question = f"Is it better than {DEFAULT_DETECTOR}?"
        said += [QuestionAndAnswer(question, [("", " ".join(changes[:2]))])]
    said += [worst] if result.groups or result.search else []
    said += [enough] if result.required else []
    if dev:
        said += [_what_was_trained(spec, table), _what_next(spec, sites)]
    return replace(page, answers=said, opening=opening, sections=sections)


def _on_a_new_camera(how: str, good: QuestionAndAnswer) -> QuestionAndAnswer:
    return QuestionAndAnswer("How good is it on a new camera?", [("", how), *good.lines])


def _doubts(result: AuditFigures) -> Iterator[str]:
    yield (
        "These are estimates over all cameras, and the true rates may lie anywhere in their "
        "intervals. A single camera can do much worse."
    )
    if result.threshold_source == "dev":
        yield "The threshold was chosen on these same captures, which flatters the rates."


def _overlap(sites: Sites) -> str:
    if sites.test_is_known:
        return f"Every test {sites.column} was trained on"
    return f"Some test captures may come from a {sites.column} that was trained on"


def _on_known_cameras(sites: Sites, result: AuditFigures) -> QuestionAndAnswer:
    warning, test = f"{_overlap(sites)}, so this is no guide to a new camera.", result.overall
    rates = {"Live captures not accepted": test.not_accepted, "Attacks let in": test.apcer_pooled}
    counts = " ".join(f"{name}: {out_of(rate)}." for name, rate in rates.items() if rate.total)
    return QuestionAndAnswer("What did the test set show?", [(warning, counts)])


def _why_not(sites: Sites, result: AuditFigures) -> str:
    if sites.column is None:
        why = "The data do not say which camera took each capture"
    else:
        why = f"No {sites.column} was kept out of training" if result.on_dev else _overlap(sites)
    return f"Not measured. {why}, so a new camera may do much worse than the figures below."


def _what_was_trained(spec: DetectorSpec, table: pl.DataFrame) -> QuestionAndAnswer:
    fitted = fitted_rows(table)
    live = int(is_bona_fide(fitted).sum())
    size = f"{counted(live, 'live capture')} and {counted(fitted.height - live, 'attack')}"
    if spec.model != DEFAULT_DETECTOR:
        text = f"The model {spec.model} was trained and tuned on {size}."
        if spec.taught and spec.taught.simulated_attacks:
            text += " It also learnt from simulated attacks."
    else:
        text = f"{DEFAULT_DETECTOR} was adapted with {size}."
        if spec.threshold.value == padlab_face.card().spec.threshold.value:
            text += f" The threshold is still {DEFAULT_DETECTOR}'s own."
    return QuestionAndAnswer("What was trained?", [("", text)])


def _what_next(spec: DetectorSpec, sites: Sites) -> QuestionAndAnswer:
    steps = []
    if spec.model == DEFAULT_DETECTOR:
        steps += [f"If it is no better than {DEFAULT_DETECTOR}, use that instead."]
    if not (sites.test_is_new or sites.dev_is_new):
        steps += ["If your data have several cameras, keep one out of a run with --hold-out."]
    steps += ["Before you rely on it, test it on new people at the camera that you will use:"]
    commands = ("padlab score RUN/detector NEW.csv --out scores.csv", "padlab audit scores.csv")
    lines = [" ".join(steps), *map(Command, commands)]
    return QuestionAndAnswer("What next?", [("", line) for line in lines])


def _left_out_section(sites: Sites, dev: AuditFigures) -> Section:
    caption = f"Rates on dev, with 95% intervals. {tables.sizes_text(dev.overall)}"
    blocks: list[Block] = [
        tables.measures_table("left-out", caption, {"Dev": dev.overall}, tables.rate_cells),
        *site_tables(dev),
        *(replace(own, name="") for own in tables.non_response_tables(dev) if own.rows),
    ]
    return Section(f"With each {sites.column} left out", blocks)


def site_tables(audit: AuditFigures) -> Iterator[TextTable]:
    for column, grouping in audit.groups.items():
        caption = f"Rates by {column}, with 95% intervals."
        yield tables.groups_table("", caption, column, grouping.values, _BY_SITE)


def split_table(table: pl.DataFrame) -> TextTable:
    rows = [(split, *size.cells) for split, size in split_sizes(table).items() if size.captures]
    fitted = fitted_rows(table)
    live = int(is_bona_fide(fitted).sum())
    caption = f"Train and dev hold {live:,} bona fide and {fitted.height - live:,} attacks."
    return TextTable("", caption, ("Split", "Bona fide", "Attacks", "Subjects"), rows)
