"""Every rate of an audit as one long table of numbers, for a spreadsheet or a script."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

_SCHEMA = {
    **dict.fromkeys(("set", "by", "group", "measure", "of"), pl.String),
    **dict.fromkeys(("errors", "total"), pl.Int64),
    **dict.fromkeys(("rate", "low", "high"), pl.Float64),
}


def all_figures(audit: Mapping[str, Any]) -> pl.DataFrame:
    """Flatten the contents of audit.json. The column `of` holds the attack type or the target."""
    sets = {"dev" if audit["on_dev"] else "test": audit, "per_video": audit["per_video"]}
    sets["per_transaction"] = audit["per_transaction"]
    summaries = []
    for name, figures in sets.items():
        if figures:
            summaries.append(({"set": name}, figures["overall"]))
            summaries += [
                ({"set": name, "by": column, "group": group}, summary)
                for column, grouping in figures["groups"].items()
                for group, summary in grouping["values"].items()
            ]
    if audit["dev"] and not audit["on_dev"]:
        summaries.append(({"set": "dev"}, audit["dev"]))
    rows = [where | figure for where, summary in summaries for figure in _figures(summary)]
    return pl.DataFrame([[row.get(c) for c in _SCHEMA] for row in rows], _SCHEMA, orient="row")


def _figures(summary: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for measure, found in summary.items():
        if measure == "intervals":
            yield from ({"measure": m, "rate": summary[m], **b} for m, b in found.items() if b)
        elif isinstance(found, dict) and isinstance(found.get("total"), int):
            yield {"measure": measure, **found}
        elif isinstance(found, dict):
            yield from ({"measure": measure, "of": key, **rate} for key, rate in found.items())
