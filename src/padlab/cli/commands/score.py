import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from padlab.cli import options
from padlab.errors import PadlabError
from padlab.files import refuse_existing
from padlab.progress import printable, say

if TYPE_CHECKING:
    import polars as pl

    from padlab.detector.spec import DetectorSpec

Provider = Annotated[
    str, Option(metavar="NAME", help="Where the classifier runs: cpu, auto, or such as cuda.")
]


def register(app: Typer) -> None:
    app.command()(score)


def score(
    detector: options.DetectorFolder,
    inputs: Annotated[list[Path], Argument(help="Images, videos, folders or manifests.")],
    roi: options.Roi = "auto",
    out: Annotated[Path | None, Option(help="The score table to write.")] = None,
    group: Annotated[
        str | None, Option(help="For a detector that needs one: the group of rows without it.")
    ] = None,
    frames: options.Frames = 15,
    per_frame: Annotated[
        bool, Option("--per-frame", help="Give a row for each sampled frame of a video.")
    ] = False,
    path_pattern: options.PathPattern = None,
    protocol: options.Protocol = None,
    where: options.Where = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    provider: Provider = "cpu",
    overwrite: options.Overwrite = False,
) -> None:
    """Judge images and videos with a detector."""
    from padlab.data.manifest import MANIFEST_NAME
    from padlab.data.samples import with_frames
    from padlab.detector.detector import Detector
    from padlab.detector.inputs import gather_inputs, with_groups
    from padlab.detector.scoring import score_samples
    from padlab.tables.write import require_csv_name, write_table

    if out:
        require_csv_name(out)
        read = [path / MANIFEST_NAME if path.is_dir() else path for path in inputs]
        if out.exists() and any(path.exists() and out.samefile(path) for path in read):
            raise PadlabError(f"--out {out} is one of the inputs. Choose another name.")
        refuse_existing(out, overwrite=overwrite)
    source = options.data_source(
        inputs,
        path_pattern=path_pattern,
        protocol=protocol,
        frames=frames,
        bona_fide_label=bona_fide_label,
        columns=column,
        where=where,
    )
    samples = gather_inputs(source)
    loaded = Detector.load(detector, roi=roi, provider=provider)
    samples = samples.changed(with_groups(samples.table, loaded, group))
    if per_frame:
        samples = with_frames(samples, frames)
    for note in samples.notes:
        say(note)
    scores = score_samples(loaded, samples.table, frames=frames)
    if out:
        write_table(scores, out)
    else:
        _print_rows(scores)
    _say_summary(scores, loaded.spec, out)


def _print_rows(scores: "pl.DataFrame") -> None:
    for row in scores.iter_rows(named=True):
        frame = f" (frame {row['frame']})" if row.get("frame") else ""
        outcome = row["reason"] or f"{row['score']:.4f}"
        line = f"{row['decision']:<12} {outcome}  {row['path']}{frame}"
        print(printable(line).replace("\n", "\\n"))


def _say_summary(scores: "pl.DataFrame", spec: "DetectorSpec", out: Path | None) -> None:
    from padlab.detector.scoring import FITTED, PROCESSED_AS

    if spec.synthetic:
        say("This detector was trained on synthetic captures. Do not rely on it for real ones.")
    if fitted := scores.height - scores[FITTED].null_count():
        say(f"The detector was fitted on {fitted:,} of these captures, so they do not test it.")
    if out is None:
        return
    counts = scores["decision"].value_counts().sort("decision").rows()
    say(f"Wrote {out}: {', '.join(f'{count:,} {decision}' for decision, count in counts)}.")
    labelled = "label" in scores.columns and not scores["label"].has_nulls()
    if labelled and fitted < scores.height:
        words = ["padlab", "audit", str(out), "--threshold", repr(spec.threshold.value)]
        words += ["--group-column", PROCESSED_AS] if spec.threshold.by_group else []
        for group, threshold in spec.threshold.by_group.items():
            words += ["--group-threshold", f"{group}={threshold!r}"]
        say(f"Next: {shlex.join(words)}")
