"""Sample the frames of videos that are stored as folders of images."""

import polars as pl

from padlab.data.captures import is_video_row
from padlab.data.samples import Samples
from padlab.tables.columns import is_given


def sample_frame_folders(samples: Samples, count: int) -> Samples:
    """Keep the frames of each `video` that `imaging.video.spread` would pick from a video file."""
    table = samples.table
    if not is_given(table, "video"):
        return samples
    frames = table.with_row_index("_position").filter(
        pl.col("video").is_not_null(), ~is_video_row()
    )
    # Frames are sorted by number, since 10.jpg sorts before 2.jpg as text. They are grouped by
    # folder too, since videos in several folders may share a name.
    number = pl.col("path").str.extract(r"([0-9]{1,18})[^0-9/]*\.[^./]+$").cast(int)
    frames = frames.with_columns(_folder=pl.col("path").str.replace(r"[^/]*$", "")).sort(
        number, "path"
    )
    videos = frames.group_by("video", "_folder").agg("_position")
    total = pl.col("_position").list.len().cast(int)
    parts = total.clip(upper_bound=min(count, table.height))
    picked = videos.select(
        pl.col("_position").list.gather((2 * pl.int_ranges(parts) + 1) * total // (2 * parts))
    )["_position"].explode()
    if len(picked) == frames.height:
        return samples
    position = pl.int_range(pl.len(), dtype=pl.UInt32)
    kept = position.is_in(picked.implode()) | ~position.is_in(frames["_position"].implode())
    return samples.changed(
        table.filter(kept),
        f"Each of {videos.height:,} folders of frames is sampled at up to {count} evenly spaced "
        f"frames, which keeps {len(picked):,} of {frames.height:,}.",
    )
