"""Decides whether a run starts from padlab-face or from scratch, and handles each case."""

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
from padlab.support.advice import CodedWarning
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
    """Return the settings with the model decided, and the samples with a note that says why.

    A face run that names no model starts from padlab-face. If it may not, it trains `clip` from
    scratch instead.
    """
    if settings.model.lower() != DEFAULT_DETECTOR:
        note = "The run starts from scratch: none of padlab-face's data is in it."
        return settings, samples.noted(note) if settings.kind is FACE else samples
    reason = _reason_for_scratch(settings, samples)
    if reason is None:
        note = "The run starts from padlab-face, and adds the training captures to its data."
        return settings, samples.noted(note)
    if "model" in settings.model_fields_set:
        raise PadlabError(
            f"This run cannot start from padlab-face, because {reason}. Use "
            f"{option('model', _SCRATCH_MODEL)}, which is the same network without padlab-face's "
            "data.",
            "conflicting_options",
        )
    note = f"The run starts from scratch, without padlab-face's data, because {reason}."
    require_extra("train", "run", f"{note} ")
    return settings.model_copy(update={"model": _SCRATCH_MODEL}), samples.noted(note)


def _reason_for_scratch(settings: RunSettings, samples: Samples) -> str | None:
    keeps_protocol = samples.official_protocol and not (settings.hold_out or settings.no_test)
    own_crops = settings.size not in (None, padlab_face.card().spec.views[0].size)
    own_crops |= settings.stretch or settings.roi == "none" or settings.enhance != "none"
    reasons = {
        "training from scratch was asked for": settings.from_scratch,
        "the captures are not of faces": settings.kind is not FACE,
        "it follows a published protocol, which allows no other data": keeps_protocol,
        "it holds out an attack type, which padlab-face may have seen": holds_out_attack_type(
            settings.hold_out
        ),
        "its crops or weights differ from padlab-face's": own_crops or settings.random_weights,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def without_padlab_face_captures(samples: Samples, rule: SplitRule) -> Samples:
    """Drop the captures that padlab-face was fitted on, and all of the same person or video.

    They would make a test or a threshold too optimistic, and the class statistics that padlab-face
    ships already include them.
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
            "of the same people, so a run that starts from it cannot use them. Give other "
            f"captures, or pass {option('from_scratch', True)}.",
            "leak",
        )
    note = CodedWarning(
        f"{(~others).sum():,} rows are left out, because padlab-face was fitted on them or on "
        "other captures of the same people.",
        "rows_left_out",
    )
    return samples.changed(table.filter(others), note)


def one_camera_warning(table: pl.DataFrame) -> str | None:
    """Return a warning if the detector may have been trained from scratch on one camera only."""
    rows = fitted_rows(table)
    column = site_column(rows)
    if column and rows[column].n_unique() > 1:
        return None
    advice = "Calibrate it on the new camera, or train on several and name them in a device column."
    if column:
        return CodedWarning(
            "This detector was trained from scratch on one camera, so its threshold will not "
            f"carry to another camera. {advice}",
            "one_camera",
        )
    return CodedWarning(
        "This detector was trained from scratch, and its captures name no camera. If they all come "
        f"from one, its threshold will not carry to another camera. {advice}",
        "one_camera",
    )
