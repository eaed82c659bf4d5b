"""Where the service listens, and what it accepts."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from padlab.runtime.imaging.video import DEFAULT_FRAMES, LIMITS, VideoLimits
from padlab.support.cores import usable_cores
from padlab.support.errors import PadlabError

MOST_STILLS = 64
"""A burst may hold at most this many stills."""
_SHORTEST_TOKEN = 16
_4K_PIXELS = 4096 * 2304


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine, without a DNS look-up.

    Any name other than localhost could point anywhere, so it does not count.
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class ServiceSettings:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    workers: int = field(default_factory=partial(usable_cores, 8))
    """How many captures are judged at once.

    The default is capped, since each worker may hold a decoded photo of 150 MB.
    """
    queue: int = 32
    """How many further captures may be uploading or waiting."""
    max_megabytes: float = 32
    max_megapixels: float = 52
    max_seconds: float = 20
    upload_seconds: float = 60
    frames: int = DEFAULT_FRAMES
    allowed_origins: Sequence[str] = ()
    """Pages from these other sites may call the service."""
    provider: str = "cpu"
    threshold: float | None = None
    """If set, it is used instead of the detector's own threshold."""
    store: str | None = field(default=None, repr=False)
    """The address of the Redis server that holds the sessions. Without one, they are in memory."""
    attempts: int = 3
    """A user may start this many sessions an hour, besides those that are accepted."""
    max_sessions: int = 1000
    """The store holds at most this many sessions, whether they are open or over."""
    session_seconds: float = 180
    result_seconds: float = 120
    """A session's result and pictures are dropped this long after it expires."""
    session_frames: int = 1800

    def __post_init__(self) -> None:
        token = self.token or ""
        if not is_loopback(self.host) and len(token) < _SHORTEST_TOKEN:
            raise PadlabError(
                f"Other machines could reach --host '{self.host}', so it needs a token of at least "
                f"{_SHORTEST_TOKEN} characters. Set one with: export PADLAB_TOKEN=$(openssl rand "
                "-hex 16)",
                "needs_token",
            )
        for origin in self.allowed_origins:
            if not re.fullmatch(r"https?://[a-z0-9.\[\]:-]+", origin):
                raise PadlabError(
                    "--allow-origin takes an origin such as https://example.com: in lower case, "
                    f"with no path and no wildcard. It got '{origin}'.",
                    "bad_option",
                )
        if not all("!" <= character <= "~" for character in token):
            raise PadlabError(
                "The token has a character that cannot be sent in an HTTP header. Use only "
                "printable ASCII, with no spaces.",
                "bad_option",
            )
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise PadlabError(
                f"--threshold takes a score above 0 and at most 1; got {self.threshold:g}.",
                "bad_option",
            )

    @property
    def for_frames(self) -> Self:
        """Return the lower limits for a session's frames, which come from the public.

        A frame with no face costs no attempt, and the search for one grows with its pixels.
        """
        return replace(
            self,
            max_megabytes=min(self.max_megabytes, 4),
            max_megapixels=min(self.max_megapixels, 2.1),
            upload_seconds=min(self.upload_seconds, 10),
        )

    @property
    def threads(self) -> int:
        """Return each worker's share of the cores. Competing for cores would slow them all."""
        return max(1, usable_cores(1024) // self.workers)

    @property
    def max_bytes(self) -> int:
        return round(self.max_megabytes * 1e6)

    @property
    def max_pixels(self) -> int:
        return round(self.max_megapixels * 1e6)

    @property
    def video_limits(self) -> VideoLimits:
        # A decoder holds a dozen frames at once, so their limit is lower than a photo's.
        pixels = min(self.max_pixels, _4K_PIXELS)
        return VideoLimits(min(self.max_seconds, LIMITS.seconds), self.max_bytes, pixels)
