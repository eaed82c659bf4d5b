"""Marks the groups that a run gives equal weight, or passes to the user's loss."""

from padlab.data.samples import Samples
from padlab.data.weights import BALANCED_BY, groups_of, require_weights
from padlab.runs.settings import RunSettings
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.support.user_code import keywords_of, load_function
from padlab.tables.columns import WEIGHT
from padlab.tables.read import Table
from padlab.training.job import LOSS_GROUP


def loss_takes_groups(settings: RunSettings) -> bool:
    return settings.loss is not None and "groups" in keywords_of(load_function(settings.loss))


def with_weighing(samples: Samples, settings: RunSettings) -> Samples:
    """Check the manifest's weights, and add the group columns for `balance` and for the loss."""
    table, notes = samples.table, []
    require_weights(Table(table, samples.name))
    if WEIGHT in table.columns:
        notes.append("In training, each capture is weighted by its value in the column 'weight'.")
    if settings.balance:
        groups = groups_of(table, settings.balance, option("balance"))
        if groups.filter(table["split"] == "train").n_unique() < 2:
            raise PadlabError(
                f"The training captures all have one {settings.balance}, so {option('balance')} "
                "has nothing to weigh against it. Name another column, or drop the option.",
                "unsuitable_column",
            )
        table = table.with_columns(groups.alias(BALANCED_BY))
        notes.append(
            f"Within each class, every {settings.balance} gets the same total weight in training."
        )
    if loss_takes_groups(settings):
        is_named = "group_column" in settings.model_fields_set
        column = settings.group_column if is_named else settings.balance or settings.group_column
        if not (is_named or column in table.columns or settings.balance):
            raise PadlabError(
                "The loss takes `groups`, so it needs a column of groups. Name one with "
                f"{option('group_column')}.",
                "missing_option",
            )
        named_in = f"The loss asks for groups, and {option('group_column')}"
        table = table.with_columns(groups_of(table, column, named_in).alias(LOSS_GROUP))
    return samples.changed(table, *notes)
