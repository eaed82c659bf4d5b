"""Whether a run starts from padlab-face or from scratch, and what follows from each."""

from collections.abc import Sequence

import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.folds import site_column
from padlab.data.splitting.splits import SplitRule, fitted_rows
from padlab.data.splitting.units import find_units
from padlab.ready import padlab_face
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runs.settings import RunSettings
from padlab.runtime.modalities import FACE
from padlab.support.errors import PadlabError
from padlab.support.extras import require_extra
from padlab.support.options import option
from padlab.tables.columns import DIGEST, is_given
from padlab.tables.header import column_name
from padlab.tables.values import rows_with

_SCRATCH_MODEL = "clip"


def holds_out_attack_type(hold_out: Sequence[str]) -> bool:
    return any(column_name(typed.partition("=")[0]) == "attack_type" for typed in hold_out)


def with_starting_point(settings: RunSettings, samples: Samples) -> tuple[RunSettings, Samples]:
    """A face run with no --model becomes one of `clip` where it may not start from padlab-face."""
    if settings.model.lower() != DEFAULT_DETECTOR:
        note = "The run starts from scratch: none of padlab-face's data is in it."
        return settings, samples.noted(note) if settings.kind is FACE else samples
    reason = _reason_for_scratch(settings, samples)
    if reason is None:
        note = "The run starts from padlab-face, and adds the training captures to its data."
        return settings, samples.noted(note)
    if "model" in settings.model_fields_set:
        raise PadlabError(
            f"This run cannot start from padlab-face, because {reason}. Use {option('model')} "
            f"{_SCRATCH_MODEL}, which is the same network without padlab-face's data."
        )
    note = f"The run starts from scratch, without padlab-face's data, because {reason}."
    require_extra("train", "run", f"{note} ")
    return settings.model_copy(update={"model": _SCRATCH_MODEL}), samples.noted(note)


def _reason_for_scratch(settings: RunSettings, samples: Samples) -> str | None:
    keeps_protocol = samples.official_protocol and not (settings.hold_out or settings.no_test)
    own_crops = settings.size not in (None, padlab_face.card().spec.views[0].size)
    own_crops |= settings.stretch or settings.roi == "none" or settings.enhance != "none"
    reasons = {
        "that was asked for": settings.from_scratch,
        "it is not for faces": settings.kind is not FACE,
        "it follows a published protocol, which allows no other data": keeps_protocol,
        "it holds out an attack type, which that data could show": holds_out_attack_type(
            settings.hold_out
        ),
        "its crops or its weights are not padlab-face's": own_crops or settings.random_weights,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def without_shipped(samples: Samples, rule: SplitRule) -> Samples:
    """padlab-face's own captures are left out, with all that share a person or a video with them.

    They would flatter a test or a threshold, and its class sums hold them already.
    """
    table = samples.table
    shipped = table[DIGEST].is_in(padlab_face.card().captures)
    if not shipped.any():
        return samples
    units = pl.Series(find_units(table)[0])
    others = ~units.is_in(units.filter(shipped).to_list())
    wanted = [rows_with(table, typed, option("hold_out"))[1] for typed in rule.hold_out]
    wanted += [table["split"].eq_missing("test")] if is_given(table, "split") else []
    if not others.any() or any(rows.any() and not (rows & others).any() for rows in wanted):
        which = "captures to test on" if others.any() else "captures"
        raise PadlabError(
            f"padlab-face was fitted on all the {which} in {samples.name}, or on other captures "
            f"of the same people. Give other captures, or pass {option('from_scratch', True)}."
        )
    note = (
        f"{(~others).sum():,} rows are left out, because padlab-face was fitted on them or on "
        "other captures of the same people."
    )
    return samples.changed(table.filter(others), note)


def one_camera_warning(settings: RunSettings, table: pl.DataFrame) -> str | None:
    if settings.model.lower() == DEFAULT_DETECTOR:
        return None
    rows = fitted_rows(table)
    column = site_column(rows)
    if column and rows[column].n_unique() > 1:
        return None
    found = (
        "on one camera, so its"
        if column
        else "and its captures name no camera. If they are from one, its"
    )
    return (
        f"This detector was trained from scratch {found} threshold will not carry to another "
        "camera. Calibrate it there, or train on several and name them in a device column."
    )
