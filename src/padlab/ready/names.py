"""The names of the ready detectors."""

DEFAULT_DETECTOR, STRICT_DETECTOR = "padlab-face", "padlab-face-strict"
READY = {
    DEFAULT_DETECTOR: "The default face detector. Every default face run starts from it.",
    STRICT_DETECTOR: "padlab-face with a stricter threshold, which stops more masks.",
    "silent-face": "Minivision's Silent-Face-Anti-Spoofing, to compare with.",
}
