"""The results that users get: an audit's or a comparison's figures, with ways to show them.

The modules that draw pages are imported on first use, since their libraries are slow to load.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from padlab.auditing.audit import audit as audit_figures
from padlab.auditing.compare import compare as compare_figures
from padlab.auditing.result import AuditFigures
from padlab.auditing.side_by_side import ComparisonFigures
from padlab.report.details import Details, read_details, with_details
from padlab.report.origin import Origin, origin_of_call
from padlab.report.output import write_output
from padlab.report.page import Page
from padlab.support.errors import PadlabError
from padlab.support.options import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound="Reportable")


@dataclass(frozen=True, repr=False, eq=False)
class Reportable:
    origin: Origin = field(default_factory=Origin, kw_only=True)

    @classmethod
    def of(cls, figures: Any, origin: Origin) -> Self:
        values = {own.name: getattr(figures, own.name) for own in fields(figures)}
        return cls(**values | {"origin": origin})

    def _page(self, title: str | None) -> Page:
        raise NotImplementedError

    def _write(self, folder: Path, page: Page, extra_keys: Mapping[str, object]) -> object:
        raise NotImplementedError

    def save(
        self,
        out: str | os.PathLike[str],
        *,
        title: str | None = None,
        details: Details = None,
        overwrite: bool = False,
    ) -> Path:
        """Write the report as HTML, and the figures as JSON, into a folder.

        The folder gets report.html and audit.json (comparison.json for a comparison), with the
        plots under plots/ and the tables, as CSV and LaTeX, under tables/.

        Parameters
        ----------
        out : str or path
            The folder to write. It is created if needed.
        title : str, default=None
            The report's title. By default it is "Audit", or the names of the compared detectors.
        details : str, path or mapping, default=None
            Facts about the test to print under the title, such as the product and the devices.
            Give a TOML file or a mapping, with any keys.
        overwrite : bool, default=False
            Whether to replace an earlier report in `out`. Other files there are left alone.

        Returns
        -------
        pathlib.Path
            The path of report.html.

        Examples
        --------
        >>> import padlab
        >>> audit = padlab.audit("runs/a/scores-test.csv")
        >>> report = audit.save("audit", details={"product": "Door reader"})
        >>> sorted(path.name for path in report.parent.iterdir())
        ['audit.json', 'plots', 'report.html', 'tables']
        """
        stated = read_details(details)
        page, keys = with_details(self._page(title), stated), {"details": stated} if stated else {}
        return write_output(
            Path(out), lambda own: self._write(own, page, keys), overwrite=overwrite
        )

    def save_pdf(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        details: Details = None,
        laboratory: str | None = None,
        client: str | None = None,
        date: str | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write the report as a PDF to sign and hand over.

        The first page has the main results and a place to sign. The appendix has every table,
        and the name and SHA-256 hash of each input file. Folders are not named, except to tell
        apart two files of the same name.

        Parameters
        ----------
        path : str or path
            The file to write. Its name must end in .pdf.
        title : str, default=None
            The report's title. By default it is "Audit", or the names of the compared detectors.
        details : str, path or mapping, default=None
            Facts about the test to print under the title, such as the product and the devices.
            Give a TOML file or a mapping, with any keys.
        laboratory : str, default=None
            The name of the laboratory that did the test.
        client : str, default=None
            The name of the client for whom the test was done.
        date : str, default=None
            The date to print. By default it is the one in `details`, or else today's.
        overwrite : bool, default=False
            Whether to replace an existing file at `path`.

        Returns
        -------
        pathlib.Path
            The path of the PDF.

        Raises
        ------
        PadlabError
            If an input file has changed since it was audited.

        Examples
        --------
        >>> import padlab
        >>> audit = padlab.audit("runs/a/scores-test.csv")
        >>> audit.save_pdf("audit.pdf", laboratory="North Lab", client="ACME").name
        'audit.pdf'
        """
        from padlab.report.document import write_document

        named = {"Laboratory": laboratory, "Client": client, "Date": date}
        stated = read_details(details) | {label: str(own) for label, own in named.items() if own}
        origin = (
            self.origin.with_input(details)
            if isinstance(details, str | os.PathLike)
            else self.origin
        )
        return write_document(self._page(title), origin, stated, Path(path), overwrite=overwrite)


@dataclass(frozen=True, repr=False, eq=False)
class Audit(AuditFigures, Reportable):
    """How good a detector is, for whom it is worst, and whether it meets its requirements.

    `padlab.audit` returns one, and a finished run has one as `Run.audit`. In a notebook it shows
    itself as a short report.

    Attributes
    ----------
    overall : Summary
        The figures over all test captures. `bpcer`, `apcer_pooled`, `apcer_max`, `bpnrr`, `apnrr`
        and `not_accepted` are rates, each with `errors`, `total`, `rate` and the ends of its 95%
        interval, `low` and `high`. `apcer` maps each attack type to such a rate. `eer`, `auc`,
        `acer` and `accuracy` have `value`, `low` and `high`, or are None if they are undefined.
    groups : mapping of str to Grouping
        The results for each column in `by`. A grouping's `values` maps each group to figures like
        those of `overall`, and its `comparisons` test each pair of groups.
    dev : Summary or None
        The same figures for the dev set, if there is one.
    threshold : float or None
        The threshold, on the scale of the scores. It is None if the table's own decisions were
        counted.
    threshold_source : {"given", "dev", "test", "decisions"}
        Where the threshold came from.
    verdict : {"met", "not_met", "not_shown"} or None
        The verdict on all the requirements together, or None if none were set.
    requirements : list of RequirementResult
        The verdict on each limit for each attack type and group. Each has a `scope`, a `level`, a
        `rate` and a `verdict`. One that is not shown has a `reason`, and may have
        `more_subjects`: about how many more people would settle it.
    videos : Videos or None
        The figures per video, if the table has a `video` column.
    transactions : Transactions or None
        The figures per transaction, if the table has a `transaction` column.
    search : Search or None
        The slices with the most errors, if `by` included "auto".
    warnings : sequence of str
        What a reader should know before relying on the figures. Each has a stable `code`.

    Examples
    --------
    >>> import padlab
    >>> import polars as pl
    >>> scores = pl.DataFrame(
    ...     {
    ...         "subject": ["ann", "bob", "ann", "bob"],
    ...         "label": ["bona_fide", "bona_fide", "attack", "attack"],
    ...         "score": [0.9, 0.4, 0.2, 0.1],
    ...     }
    ... )
    >>> audit = padlab.audit(scores, threshold=0.5, require="apcer=0.05")
    >>> audit.overall.bpcer.errors, audit.overall.bpcer.total
    (1, 2)

    No attack got in, but two people are too few to prove an APCER of at most 5%:

    >>> audit.verdict, audit.requirements[0].reason
    ('not_shown', 'few_subjects')
    """

    run_page: Page | None = field(default=None, kw_only=True)
    """A run's report, which describes the training too, and replaces the audit's own page."""

    def _page(self, title: str | None) -> Page:
        from padlab.report.audit_page import audit_page

        if self.run_page:
            return replace(self.run_page, title=title or self.run_page.title)
        return audit_page(self, title or "Audit")

    def _write(self, folder: Path, page: Page, extra_keys: Mapping[str, object]) -> Path:
        from padlab.report.audit_page import write_audit

        return write_audit(self, folder, page, extra_keys)

    def _repr_html_(self) -> str:
        from padlab.report.notebook import audit_html

        return audit_html(self)

    def plot_det(
        self, ax: "Axes | None" = None, *, label: str | None = None, by: str | None = None
    ) -> "Axes":
        """Draw the DET curve, which shows BPCER against APCER at every threshold.

        A dot marks the rates at the audit's threshold.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default a new figure is made.
        label : str, default=None
            The curve's name in the legend. With `by`, it is put before each group's name.
        by : str, default=None
            Draw a curve for each group of this column. The audit must have been made with the
            same column in its own `by`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes. Pass them to another audit's `plot_det` to add its curve.

        Examples
        --------
        >>> import padlab
        >>> audit = padlab.audit("runs/a/scores-test.csv", by="device")
        >>> ax = audit.plot_det(by="device")
        >>> ax.get_legend_handles_labels()[1]
        ['a', 'b']
        """
        from padlab.report.notebook import draw_summaries

        if by is None:
            return draw_summaries({label or "all captures": self.overall}, ax)
        if by not in self.groups:
            raise PadlabError(
                f"This audit has no groups by '{by}'. Audit again with {option('by', by)}.",
                "unknown_name",
            )
        values = self.groups[by].values.items()
        return draw_summaries({f"{label}, {n}" if label else n: s for n, s in values}, ax)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(ComparisonFigures, Reportable):
    """Several detectors on the same captures. `audits` holds an `Audit` for each."""

    def __post_init__(self) -> None:
        audits = {name: Audit.of(own, self.origin) for name, own in self.audits.items()}
        object.__setattr__(self, "audits", audits)

    def _page(self, title: str | None) -> Page:
        from padlab.report.comparison_page import comparison_page

        return comparison_page(self, title)

    def _write(self, folder: Path, page: Page, extra_keys: Mapping[str, object]) -> Path:
        from padlab.report.comparison_page import write_comparison

        return write_comparison(self, folder, page, extra_keys)

    def _repr_html_(self) -> str:
        from padlab.report.notebook import comparison_html

        return comparison_html(self)

    def plot_det(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each detector's DET curve on `ax`, or on a new figure, and return the axes."""
        from padlab.report.notebook import draw_summaries

        return draw_summaries({name: audit.overall for name, audit in self.audits.items()}, ax)


def _returning(
    kind: type[_Result], compute: Callable[_Arguments, Any]
) -> Callable[_Arguments, _Result]:
    """Wrap `compute` so that it returns a `kind`, which records the call and its input files."""

    @wraps(compute)
    def reporting(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        origin = origin_of_call(compute, *arguments, **keywords)
        return kind.of(compute(*arguments, **keywords), origin)

    return reporting


audit = _returning(Audit, audit_figures)
compare = _returning(Comparison, compare_figures)
