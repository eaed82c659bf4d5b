"""Printing audits and comparisons in a terminal."""

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from padlab.auditing.result import AuditFigures
from padlab.auditing.roles import NO_ROLE
from padlab.auditing.side_by_side import ComparisonFigures
from padlab.auditing.summary import Summary
from padlab.report import comparison_tables, tables
from padlab.report.better import comparison_answers
from padlab.report.findings import audit_findings, non_response_note
from padlab.report.method import RETRIES
from padlab.report.opening import answers
from padlab.report.page import QuestionAndAnswer, TextTable
from padlab.report.wording import decimals, intervals_of
from padlab.support.advice import labelled
from padlab.support.errors import listing
from padlab.support.progress import printable
from padlab.support.terminal import terminal_table
from padlab.tables.header import column_name

_BY_GROUP = ("Bona fide not accepted", "APCER (pooled)", "EER")


def print_summary(audit: AuditFigures) -> None:
    """Print the main rates in a few lines."""
    curves_first = audit.threshold_source == "test"
    cells = _headline(audit.overall, decimals([audit.overall]), curves_first=curves_first)
    rows = [(measure, *cell.split("\n")) for measure, cell in cells.items()]
    print(terminal_table([("", "", intervals_of(audit.overall)), *rows]))
    print("APCER is the share of attacks let in, and BPCER the share of real people rejected.")


def print_answers(audits: Mapping[str, AuditFigures]) -> None:
    _print_answers(answers(audits, with_advice=True))


def _print_answers(said: Iterable[QuestionAndAnswer]) -> None:
    for answer in said:
        print(answer.question)
        _print_sentences((" ".join(filter(None, line)) for line in answer.lines), "  ", indent=4)


def print_audit(audit: AuditFigures, with_tables: bool) -> None:
    _print_warnings(audit.caveats)
    print_answers({"": audit})
    _print_warnings(audit.notes)
    if not with_tables:
        return
    _print_sentences(audit_findings(audit), "- ")
    _print_sentences([_roles(audit)], "Columns: ")
    _print_sentences([tables.threshold_text(audit)], "")
    print_summary(audit)
    for column, grouping in audit.groups.items():
        _print_table(tables.groups_table("", "", column, grouping.values, _BY_GROUP))
    if audit.videos:
        _print_table(tables.measures_table("", "", {"Per video": audit.videos.overall}, _headline))

    if transactions := audit.transactions:
        shown = {"Per transaction": transactions.overall}
        shown |= {"First attempt": transactions.first_attempt} if transactions.first_attempt else {}
        _print_table(tables.measures_table("", RETRIES, shown, _headline))
    for table in [
        *tables.non_response_tables(audit, for_owner=True),
        tables.instruments_table(audit),
    ]:
        _print_table(table)


def _roles(audit: AuditFigures) -> str:
    """List the columns, each with its role in brackets where that differs from its name."""
    known = [
        header if column_name(header) == role else f"{header} ({role.replace('_', ' ')})"
        for header, role in audit.read_as.items()
        if role != NO_ROLE
    ]
    unknown = [header for header, role in audit.read_as.items() if role == NO_ROLE]
    text = f"{', '.join(known)}."
    return f"{text} Not used: {listing(unknown, 20)}." if unknown else text


def print_comparison(result: ComparisonFigures, with_tables: bool) -> None:
    _print_warnings(result.caveats)
    _print_answers(comparison_answers(result, with_advice=True))
    _print_warnings(result.notes)
    if not with_tables:
        return
    _print_sentences(non_response_note(result.audits.values()), "- ")
    _print_sentences([f"{n}: {tables.threshold_text(a)}" for n, a in result.audits.items()], "")
    _print_sentences([f"{n}: {_roles(a)}" for n, a in result.audits.items()], "Columns of ")
    overall = {name: audit.overall for name, audit in result.audits.items()}
    print(f"On the same {result.captures:,} captures:")
    same_rows = partial(_headline, beside=list(overall.values()))
    _print_table(tables.measures_table("", "", overall, same_rows))
    _print_table(comparison_tables.paired_table(result))
    _print_table(comparison_tables.mcnemar_table(result))
    for column in result.audits[result.baseline].groups:
        _print_table(comparison_tables.gaps_table(result, column))


def _headline(
    summary: Summary, digits: int, *, curves_first: bool = False, beside: Sequence[Summary] = ()
) -> dict[str, str]:
    shown = (summary, *beside)
    rates = tables.rate_cells(summary, digits)
    skipped = {"ACER (pooled)", "APCER (worst type)"}
    skipped |= {"APCER (pooled)"} if len(summary.apcer) == 1 else set()
    skipped |= set() if any(s.apnrr.errors for s in shown) else {"APNRR"}
    skipped |= set() if any(s.bpnrr.errors for s in shown) else {"BPNRR", "Bona fide not accepted"}
    rates = {measure: text for measure, text in rates.items() if measure not in skipped}
    curves = {
        m: text for m, text in tables.curve_cells(summary, digits).items() if m in ("EER", "AUC")
    }
    return curves | rates if curves_first else rates | curves


def _print_warnings(warnings: Iterable[str]) -> None:
    _print_sentences(map(labelled, warnings), "", indent=2)


def _print_sentences(sentences: Iterable[str], lead: str, indent: int = 0) -> None:
    width = min(100, shutil.get_terminal_size((100, 24)).columns)
    lines = [
        textwrap.fill(
            printable(lead + sentence),
            width,
            subsequent_indent=" " * (indent or 2 * bool(lead)),
            break_long_words=False,
            break_on_hyphens=False,
        )
        for sentence in sentences
    ]
    if lines:
        print(*lines, sep="\n", end="\n\n")


def _print_table(table: TextTable) -> None:
    if table.rows:
        print()
        rows = [table.header]
        for row in table.rows:
            first, _, second = zip(*(cell.partition("\n") for cell in row), strict=True)
            rows += [first, [f"  {text}" for text in second]] if any(second) else [first]
        print(terminal_table(rows))
        if table.caption.strip():
            print(textwrap.fill(printable(table.caption), 100))
