"""The kinds of body part that a detector can judge, and how they differ."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from padlab.runtime.checking.checks import CHECKS, Check
from padlab.runtime.imaging.faces import yunet_graph
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.imaging.fingertips.folder import read_finder
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option


@dataclass(frozen=True)
class Modality:
    name: str
    default_finder: Callable[[], StoredFinder]
    not_found: Check
    """The code and advice for a capture in which the finder finds nothing."""
    default_model: str
    context_scale: float = 1.0
    """A network sees a crop that is this many times the size of the region's box."""
    always_simulates_attacks: bool = False
    """Whether simulated attacks join real ones. Otherwise they only stand in for missing ones."""
    live_only_caution: str | None = None
    """What a detector says of its evidence if it was trained on no real attack."""
    has_trainable_finder: bool = False

    @property
    def has_surroundings(self) -> bool:
        return self.context_scale > 1

    def finder(self, trained: Path | None = None) -> StoredFinder:
        """Return the default finder, or the one that the user trained into the folder `trained`."""
        if trained is None:
            return self.default_finder()
        if not self.has_trainable_finder:
            raise PadlabError(
                f"{option('finder')} is a trained finder of fingertips, so it cannot be used for "
                f"a {self.name}. Pass {option('modality', 'finger')}, or drop {option('finder')}.",
                "conflicting_options",
            )
        return StoredFinder("faster-rcnn", read_finder(trained)[0])


# A face's surroundings show bezels and hands. A fingertip's evidence is in its ridges.
FACE = Modality(
    "face",
    lambda: StoredFinder("yunet", yunet_graph()),
    Check("no_face", "no face found", CHECKS["no_face"].advice),
    default_model="padlab-face",
    context_scale=2.7,
    always_simulates_attacks=True,
)
FINGER = Modality(
    "finger",
    lambda: StoredFinder("outline", None),
    Check("no_finger", "no finger found", "Hold one fingertip in front of a plain background."),
    default_model="dino",
    live_only_caution=(
        "It has seen only simulated prints and screens. This way of training was tested on patches "
        "of facial skin, and never on a real attack on a finger. Expect it to miss some prints, "
        "and any fake finger of glue, silicone or the like. Test it on real attacks before you "
        "rely on it."
    ),
    has_trainable_finder=True,
)
MODALITIES = {modality.name: modality for modality in (FACE, FINGER)}


def modality_named(name: str) -> Modality:
    if name not in MODALITIES:
        raise PadlabError(
            f"There is no modality '{name}'. Choose {listing(MODALITIES)}.", "unknown_name"
        )
    return MODALITIES[name]


def quality_codes() -> list[str]:
    """List the codes with which padlab declines a picture for its quality."""
    return [*CHECKS, *(modality.not_found.code for modality in MODALITIES.values())]
