"""Which region finder a detector uses."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import USUAL_SEARCH, FaceFinder, FaceSearch
from padlab.runtime.imaging.fingertips.by_network import NetworkFinder
from padlab.runtime.imaging.fingertips.by_outline import OutlineFinder
from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest

FinderKind: TypeAlias = Literal["yunet", "outline", "faster-rcnn"]


class Finder(Protocol):
    def find(self, image: Pixels) -> list[Box]: ...


@dataclass(frozen=True)
class StoredFinder:
    """A finder in the form in which a detector folder stores it."""

    kind: FinderKind
    graph: bytes | None

    @property
    def fingerprint(self) -> str:
        return f"{self.kind}-{bytes_digest(self.graph or b'')[:16]}"

    def open(self, search: FaceSearch = USUAL_SEARCH) -> Finder:
        if self.kind == "outline":
            return OutlineFinder()
        if self.graph is None:
            raise PadlabError(
                f"The '{self.kind}' finder needs its ONNX file, which the detector lacks. Copy "
                "the whole detector folder again.",
                "bad_detector",
            )
        return FaceFinder(self.graph, search) if self.kind == "yunet" else NetworkFinder(self.graph)
