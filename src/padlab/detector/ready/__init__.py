"""The detectors that need no training."""

from padlab.detector.spec import StoredDetector

DEFAULT_DETECTOR, STRICT_DETECTOR = "padlab-face", "padlab-face-strict"
READY = {
    DEFAULT_DETECTOR: "The default face detector. Every default face run starts from it.",
    STRICT_DETECTOR: "The same with a stricter threshold, which stops more masks.",
    "silent-face": "Minivision's Silent-Face-Anti-Spoofing, to compare with.",
}


def ready_detector(name: str) -> StoredDetector:
    """Each is imported only when it is asked for, since ONNX is slow to import."""
    if name == "silent-face":
        from padlab.detector.ready.silent_face import silent_face

        return silent_face()
    from padlab.detector.ready.padlab_face import padlab_face

    return padlab_face(name)
