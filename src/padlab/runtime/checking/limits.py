"""The numbers that decide the finder and the capture checks. Each detector stores its own."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from padlab.runtime.imaging.boxes import COUNTED_SHARE
from padlab.runtime.imaging.faces import FaceSearch


class CheckLimits(BaseModel):
    """Highlights are the 99th percentile of the brightest channel, from 0 to 255."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    face_search: FaceSearch = FaceSearch()
    counted_share: float = Field(default=COUNTED_SHARE, ge=0, le=1)
    """A region counts where it has at least this share of the widest one's width."""

    reduced_pixels: PositiveInt | None = 800 * 600
    """A large picture of a face is judged at a reduced size, with at least this many pixels."""
    reduced_face: float = 128
    """The picture is reduced less where a face would be left narrower than this."""

    dark_portrait: float = 110
    """The least highlights of a picture with a face, which has eyes and shine."""
    dark_picture: float = 80
    """The least highlights of any other picture, such as a dark finger on a dark ground."""
    dark_region: float = 24
    """The least highlights of the region itself, which may be a silhouette against a light."""

    clipped_level: int = 250
    """A channel counts as clipped from this value."""
    clipped_region: float = 0.2
    """The most of the region's middle that may be clipped."""
    clipped_picture: float = 0.5
    """The most of a whole picture that may be clipped. It may hold a window or a white wall."""
    clipped_shine: float = 0.02
    """The most of the region that may shine where the whole picture is clipped that much."""

    narrowest_region: float = 56
    narrowest_picture: float = 48
    speck: float = 12
    """In pixels, as are the two above. A narrower region holds nothing for any detector."""

    flat_range: float = 3
    """A picture is flat where its parts differ by no more grey levels than this."""
    drawn_share: float = 0.9
    """A picture is a drawing where this share of its pixels equal their neighbours."""
    covered_lens_detail: float = 1.0
    """A picture with no face is a covered lens where it has less detail, in grey levels."""

    least_chroma: float = 0.04
    """As a share of the highlights."""
    tint: float = 8
    """A pixel is cyan or warm where its red differs from the other channels by this much."""
    cyan_share: float = 0.15
    cyan_to_warm: float = 10
    """A region is like a negative where both its cyan share and this ratio are exceeded."""
    confirm_negative: bool = True
    """Whether the face finder must also prefer the inverted colours. Cool light fails that."""

    least_sharpness: float = 0.27

    face_context: float = 1.4
    """How many times its box the face finder sees when it looks at a face again."""
    not_inverted: float = 0.91
    not_sideways: float = 0.86
    """From these confidences in a face as it is, the face finder does not try it turned."""
    likely_face: float = 0.6
    clear_lead: float = 0.02
    """A face is turned where a turn gives the confidence above, and gains at least this much."""
    tilt: float = 30
    """A head that leans by this many degrees still counts as upright."""
    no_face: float = 0.3
    """A given box shows no face below this confidence."""

    covered: float = 0
    """The log odds above which the mouth and nose count as covered."""
    still_range: float = 4
    """A clip is a still picture where no part of it changes by more grey levels than this."""

    clear_attack: float | None = None
    """Where set, a borderline capture is called an attack only below this score.

    Between this score and the threshold, it gets no decision. The limits below say which
    captures are borderline.
    """
    nearly_dark: float = 160
    nearly_clipped_shine: float = 0.1
    nearly_clipped_picture: float = 0.3
    nearly_smooth: float = 0.08
    nearly_filling: float = 0.3
    """The share of the picture that the face's box covers."""


FORMAT_2_LIMITS = CheckLimits(confirm_negative=False, tilt=0, reduced_pixels=None)
"""Those of every detector that was stored before detectors had limits of their own."""
