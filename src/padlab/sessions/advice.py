"""The codes and advice that only a session gives. None of them depends on a score."""

from padlab.runtime.checking.checks import Check

NOT_FACING = Check("not_facing", "the head is turned", "Look straight at the camera.")
SEVERAL_FACES = Check(
    "several_faces",
    "another face is about as near as yours",
    "Move to the middle of the picture, and come nearer than anyone else.",
)
WRONG_TURN = Check(
    "wrong_turn",
    "the head turned in a way that was not asked for",
    "Start again, and turn only when and where the prompt says.",
)
TOO_SLOW = Check(
    "too_slow",
    "the prompt was not followed in time",
    "Start again. At each prompt, turn your head well to that side, and then look back.",
)
FACE_LOST = Check(
    "face_lost", "the face left the picture", "Start again, and keep your face in view."
)
