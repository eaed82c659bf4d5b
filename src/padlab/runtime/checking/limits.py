"""The limits that the finder and the capture checks use. Each detector stores its own."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from padlab.runtime.imaging.boxes import COUNTED_SHARE
from padlab.runtime.imaging.faces import FaceSearch


class CheckLimits(BaseModel):
    """One detector's limits.

    Below, "highlights" means the 99th percentile of the brightest channel, from 0 to 255.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    face_search: FaceSearch = FaceSearch()
    counted_share: float = Field(default=COUNTED_SHARE, ge=0, le=1)
    """A region counts if its width is at least this share of the widest region's."""
    most_counted: PositiveInt = 10
    """A picture in which more regions count gets no decision, since each takes time to judge."""
    black_bar: int | None = None
    """If this is set, bars at the picture's edges that are no brighter than this are cut off."""

    reduced_pixels: PositiveInt | None = 800 * 600
    """A large picture of a face is judged at a reduced size, with at least this many pixels."""
    reduced_face: float = 128
    """The picture is reduced less if a face would become narrower than this many pixels."""

    dark_portrait: float = 110
    """A picture with a face, which has eyes and shine, is too dark below these highlights."""
    dark_picture: float = 80
    """Any other picture, such as a dark finger on a dark ground, is too dark below these."""
    dark_region: float = 24
    """The region itself, which may be a silhouette against a light, is too dark below these."""

    clipped_level: int = 250
    """A channel counts as clipped at or above this value."""
    clipped_region: float = 0.2
    """At most this share of the region's middle may be clipped."""
    clipped_picture: float = 0.5
    """At most this share of a whole picture, which may show a window or white wall, may clip."""
    clipped_shine: float = 0.02
    """If the picture exceeds `clipped_picture`, at most this share of the region may shine."""

    narrowest_region: float = 56
    narrowest_picture: float = 48
    speck: float = 12
    """A region narrower than this is useless to any detector. These three are in pixels."""

    flat_range: float = 3
    """A picture is flat if its parts differ by no more grey levels than this."""
    drawn_share: float = 0.9
    """A picture is a drawing if more than this share of its pixels equal their neighbours."""
    covered_lens_detail: float = 1.0
    """A picture with no face shows a covered lens if its detail, in grey levels, is below this."""

    least_chroma: float = 0.04
    """A picture has no colour if its chroma is at most this share of its highlights."""
    tint: float = 8
    """A pixel is cyan or warm if its red differs from the other channels by this much."""
    cyan_share: float = 0.15
    cyan_to_warm: float = 10
    """A region looks like a negative if it exceeds both `cyan_share` and this ratio to warm."""
    confirm_negative: bool = True
    """If true, a face is a negative only if the face finder is surer of it when inverted.

    This keeps a face in cool light from being taken for a negative.
    """

    least_sharpness: float = 0.27
    sharp_edges: float | None = 0.245
    """A face that lacks detail is smoothed, and not blurred, if its edges are this sharp."""
    most_noise: float = 3
    """The limit on noise in grey levels, at the size at which a classifier sees the face."""

    face_context: float = 1.4
    """When a check reruns the face finder, the crop is this many times the face's box."""
    not_inverted: float = 0.91
    not_sideways: float = 0.86
    """At or above these two confidences, a face is not tried upside down or on its side."""
    likely_face: float = 0.6
    clear_lead: float = 0.02
    """A face is turned if rotating it raises the confidence by this much, past `likely_face`."""
    tilt: float = 30
    """A head that leans by this many degrees still counts as upright."""
    turned_context: float | None = 2.7
    """A face counts as turned only if a crop of this many times its box agrees.

    A face with a raised chin can look upside down until the neck and shoulders are in view.
    """
    turned_picture: float | None = 0.75
    """A picture with no clear face is turned if rotating it gives at least this confidence."""
    no_face: float = 0.3
    """A given box shows no face if the face finder's confidence is below this."""

    covered: float = 0
    """The mouth and nose count as covered above these log odds."""
    still_range: float = 4
    """A clip is a still picture if no part of it changes by more grey levels than this."""

    clear_attack: float | None = None
    """If this is set, a borderline capture is called an attack only below this score.

    Between this score and the threshold, it gets no decision. The limits below say which captures
    are borderline.
    """
    nearly_dark: float = 160
    nearly_clipped_shine: float = 0.1
    nearly_clipped_picture: float = 0.3
    nearly_smooth: float = 0.08
    nearly_noisy: float = 0.011
    """Noise above this share of the face's brightness explains any score, however low."""
    usual_proportions: tuple[float, float] = (0.68, 0.82)
    """A capture is borderline unless its face's width, divided by its height, is between these."""
    likely_proportions: tuple[float, float] = (0.65, 0.86)
    """Proportions outside these explain any score, however low."""
    nearly_filling: float = 0.3
    """A capture is borderline if the face's box covers more than this share of the picture."""


BEFORE_FORMAT_4 = {
    "most_counted": 32,  # A limit on the work applies to every detector.
    **dict.fromkeys(("sharp_edges", "turned_context", "turned_picture")),
}
"""The values that turn off the rules that detectors in formats 1 to 3 were made without."""
FORMAT_2_LIMITS = CheckLimits(confirm_negative=False, tilt=0, reduced_pixels=None)
"""The limits of detectors in formats 1 and 2, which store none of their own."""
