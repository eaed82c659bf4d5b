"""Study folders made from score tables, with no training."""

import polars as pl

from padlab.data.checks.counts import Size
from padlab.data.samples import DataSource
from padlab.runs.settings import RunSettings
from padlab.runtime.imaging.crops import View
from padlab.runtime.spec import DetectorSpec, Threshold
from padlab.studies.design import Cell, SplitFacts, StudyDesign
from padlab.studies.folder import CellRecord, StudyFolder


def spec_at(threshold):
    return DetectorSpec(
        views=(View(scale=1, size=32),),
        model="made up",
        modality="face",
        finder=None,
        threshold=Threshold(value=threshold, operating_point="eer", chosen_on="dev"),
    )


SPEC = spec_at(0.5)


def facts(**given):
    usual = {"trained_on": None, "seen_groups": (), "seen_attack_types": (), "notes": ()}
    return SplitFacts(sides={"test": Size(bona_fide=1, attacks=1, subjects=100)}, **usual | given)


def write_cells(out, scores, splits, *, threshold=0.5, **design):
    """`scores` maps a split, a model and a seed to its test rows, or to None if unfinished."""
    folder, cells = StudyFolder(out), []
    for (split, model, seed), rows in scores.items():
        settings = RunSettings(data=DataSource(paths=(out,)), model=model, seed=seed)
        cell = Cell(
            model=model, label=model, split=split, variant="v", settings=settings, identity={}
        )
        cells.append(cell)
        if rows is None:
            continue
        folder.write_record(cell, CellRecord(identity={}, parameters=1, gmac=1))
        run = folder.run(cell.name)
        run.detector.mkdir()
        (run.detector / "detector.json").write_text(spec_at(threshold).model_dump_json())
        (run.detector / "classifier.onnx").touch()
        run.record.touch()
        pl.concat(rows).with_row_index("path").write_csv(run.scores("test"))
    usual = {"data_set": None, "synthetic": False, "borrowed": {}, "notes": ()}
    described = {
        "title": "T",
        "report": "general",
        "data": "d",
        "group": "group",
        **usual,
        **design,
    }
    folder.write_design(StudyDesign(**described, splits=splits, cells=cells))
    return out


def captures(group, kind, scores, subjects=50):
    return pl.DataFrame(
        {
            "label": "attack" if kind else "bona_fide",
            "attack_type": pl.Series([kind] * len(scores), dtype=pl.String),
            "group": pl.Series([group] * len(scores), dtype=pl.String),
            "subject": [f"{group or kind}-{n % subjects}" for n in range(len(scores))],
            "score": pl.Series(scores, dtype=pl.Float64),
        }
    )


def counted(group, kind, errors, total):
    right, wrong = (0.1, 0.9) if kind else (0.9, 0.1)
    return captures(group, kind, [wrong] * errors + [right] * (total - errors))
