"""The opening of a run's report, which says what was trained and on which captures."""

import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.folds import site_column
from padlab.data.splitting.splits import fitted_rows
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.report.page import QuestionAndAnswer
from padlab.report.wording import counted
from padlab.runtime.spec import DetectorSpec
from padlab.support.errors import listing
from padlab.tables.labels import is_bona_fide


def what_was_trained(spec: DetectorSpec, samples: Samples) -> QuestionAndAnswer:
    def size(rows: pl.DataFrame) -> str:
        live = int(is_bona_fide(rows).sum())
        people = rows["subject"].drop_nulls().n_unique()
        whom = f" of {counted(people, 'subject')}" if people else ""
        column = site_column(rows)
        sites = listing(rows[column].drop_nulls().unique().sort(), 4) if column else ""
        where = f" ({column}: {sites})" if sites else ""
        attacks = counted(rows.height - live, "attack")
        return f"{counted(live, 'live capture')} and {attacks}{whom}{where}"

    fitted, test = fitted_rows(samples.table), samples.table.filter(split="test")
    tested = f"It was tested on {size(test)}." if test.height else "No test set was kept apart."
    base = "It also has the data that it ships with. " if spec.model == DEFAULT_DETECTOR else ""
    text = (
        f"The model {spec.model} and its threshold come from the train and dev sets, which hold "
        f"{size(fitted)}. {base}{tested}"
    )
    return QuestionAndAnswer("What was trained, and on what?", [("", text)])
