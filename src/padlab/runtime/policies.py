"""How observations become the result of a photo or of a clip.

The third policy, a liveness session, is in `padlab.sessions`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from padlab.runtime.checking import screening
from padlab.runtime.checking.measures import grey_thumbnail
from padlab.runtime.observing import Observation, Observer
from padlab.runtime.results import Result
from padlab.support.errors import CaptureError


@dataclass(frozen=True)
class Detail:
    """How much a result says beyond its decision."""

    embed: bool = False
    """Whether the result keeps the classifier's outputs."""
    every_region: bool = True
    """Whether the regions that do not count are scored too."""
    doubts: bool = True
    """Whether a borderline capture with a low score gets advice instead of a score."""


def photo_result(seen: Observation, detail: Detail) -> Result:
    result = seen.result if detail.doubts else seen.by_score
    if detail.embed and result.score is not None:
        result = replace(result, outputs=seen.outputs)
    return seen.with_every_region(result) if detail.every_region else result


def clip_result(
    observer: Observer,
    frames: Iterable[tuple[int, Observation]],
    sampled: Sequence[int],
    detail: Detail,
    *,
    every_frame: bool,
) -> Result:
    """Judge a clip by its median frame, stopping once the decision is settled.

    `sampled` has the index of the frame that is on show at each sampled moment, so a frame counts
    for as long as it is shown.
    """
    spec, moments = observer.spec, Counter(sampled)
    brief = replace(detail, every_region=False)
    results: dict[int, Result] = {}
    by_score: dict[int, Result] = {}
    with_bystanders: dict[int, Observation] = {}
    thumbnails, still = [], None
    for index, seen in frames:
        results[index] = photo_result(seen, brief)
        by_score[index] = photo_result(seen, replace(brief, doubts=False))
        if detail.every_region and len(seen.found) > len(seen.shots):
            with_bystanders[index] = seen
        if seen.image is not None:
            thumbnails += [grey_thumbnail(seen.image)] * moments[index]
        still = screening.across_frames(spec.checks, thumbnails, spec.limits)
        so_far = [results[own] for own in sampled if own in results]
        if not (every_frame or still) and len(so_far) > 1 and is_settled(so_far, len(sampled)):
            break
    if still:
        results = {index: _declined(own, still.error()) for index, own in results.items()}
    judged = [index for index in sampled if index in results]
    if 2 * sum(results[index].score is not None for index in judged) <= len(judged):
        return _undecided(results, judged)
    # Frames with no score rank lowest. A clip is therefore accepted only if most of its frames
    # are, and a threshold that was chosen on single frames keeps its meaning.
    scores = {index: own.score for index, own in by_score.items() if own.score is not None}
    deciding = sorted(judged, key=lambda index: -scores.get(index, -1))[len(judged) // 2]
    result = by_score[deciding]
    if deciding in with_bystanders:
        result = with_bystanders[deciding].with_every_region(result)
    return replace(result, frames=results, deciding_frame=deciding)


def is_settled(judged: Collection[Result], sampled: int) -> bool:
    """Return whether the judged frames decide the clip, whatever the remaining frames show."""
    counts, majority = Counter(frame.decision for frame in judged), sampled // 2 + 1
    is_never_accepted = sampled - len(judged) + counts["bona_fide"] < majority
    is_decided = counts["bona_fide"] + counts["attack"] >= majority
    return counts["bona_fide"] >= majority or (is_never_accepted and is_decided)


def with_cover(clip: Result, cover: Result) -> Result:
    """Let a face in an animation's first frame overrule the clip, if it fares worse.

    Most programs show only that frame, so it is what a face matcher would be given.
    """
    if clip.score is None or not cover.regions or (cover.score or 0) >= clip.score:
        return clip
    if cover.score is None and clip.decision == "attack":
        return clip
    return replace(cover, scored=True, frames={0: cover, **clip.frames}, deciding_frame=0)


def _declined(frame: Result, error: CaptureError) -> Result:
    if frame.code:
        return frame
    return Result.declined(error, frame.threshold, frame.boxes, scored=True)


def _undecided(frames: Mapping[int, Result], judged: Sequence[int]) -> Result:
    """Return the result of a clip with no decision, which takes its frames' commonest code."""
    codes = (frames[index].code for index in judged)
    [(code, count)] = Counter(filter(None, codes)).most_common(1)
    first = next(index for index in judged if frames[index].code == code)
    problem, advice = frames[first].why
    error = CaptureError(f"{problem} in {count} of {len(judged)} sampled frames", code, advice)
    scored = any(frame.scored for frame in frames.values())
    result = Result.declined(error, frames[first].threshold, scored=scored)
    return replace(result, frames=frames, deciding_frame=first)
