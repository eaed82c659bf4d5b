"""The results that users get: an audit's or a comparison's figures, with ways to show them.

The pages are imported only when they are asked for, since their libraries are slow to import.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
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
        """Write the figures as JSON, and the report, into a folder. Returns the report's path.

        `details` is a TOML file or a mapping, with such things as the product and the devices.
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
        """Write a document to sign and hand over. The date is today's by default."""
        from padlab.report.document import write_document

        named = {"Laboratory": laboratory, "Client": client, "Date": date}
        stated = read_details(details) | {label: str(own) for label, own in named.items() if own}
        return write_document(
            self._page(title), self.origin, stated, Path(path), overwrite=overwrite
        )


@dataclass(frozen=True, repr=False, eq=False)
class Audit(AuditFigures, Reportable):
    """How good a detector is, for whom, and whether it meets its requirements."""

    def _page(self, title: str | None) -> Page:
        from padlab.report.audit_page import audit_page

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
        """Add the DET curve to `ax`, or with `by` one for each group. A dot marks the threshold."""
        from padlab.report.notebook import draw_summaries

        if by is None:
            return draw_summaries({label or "all captures": self.overall}, ax)
        if by not in self.groups:
            raise PadlabError(f"This audit has no groups by '{by}'. Name that in {option('by')}.")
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
        """Add each detector's DET curve to `ax`."""
        from padlab.report.notebook import draw_summaries

        return draw_summaries({name: audit.overall for name, audit in self.audits.items()}, ax)


def _giving(
    kind: type[_Result], compute: Callable[_Arguments, Any]
) -> Callable[_Arguments, _Result]:
    """The function, with its figures as a result that remembers the call and its input files."""

    @wraps(compute)
    def reporting(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        origin = origin_of_call(compute, *arguments, **keywords)
        return kind.of(compute(*arguments, **keywords), origin)

    return reporting


audit = _giving(Audit, audit_figures)
compare = _giving(Comparison, compare_figures)
