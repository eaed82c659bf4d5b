"""Cameras for liveness sessions: real recordings and pictures that obey the prompts, or do not.

The benchmark of sessions uses them too.
"""

import math
from itertools import takewhile

import av
import cv2
import numpy as np

SIDES = {"left": 1, "right": -1, "look": 0}


def recording(path):
    """A video's RGB frames, and how many it has in a second."""
    with av.open(str(path)) as container:
        frames = [(own.time, own.to_ndarray(format="rgb24")) for own in container.decode(video=0)]
    return [pixels for _, pixels in frames], (len(frames) - 1) / (frames[-1][0] - frames[0][0])


def turns_of(detector, frames):
    """How far the head is turned in each frame, or NaN where there is no face."""
    seen = map(detector.observer().observe, frames)
    return np.array([own.pose.turn if own.found else np.nan for own in seen])


def route(turns):
    """Where to stop in a recording for each prompt, so that no way passes an unasked turn.

    A turn stops at the head's furthest point, and `look` at a frame between the two that is near
    the usual pose.
    """
    away = np.nan_to_num(turns - np.nanmedian(turns[np.abs(turns) < 0.2])).clip(-0.5, 0.5)

    def stop(look, side):
        """The furthest turn to this side that can be reached without passing the other side."""
        reachable = [look]
        for way in (range(look, len(away)), range(look, -1, -1)):
            reachable += takewhile(lambda at: side * away[at] > -0.1, way)
        return max(reachable, key=lambda at: (side * away[at], -abs(at - look)))

    routes = [
        {"look": look, "left": stop(look, 1), "right": stop(look, -1)}
        for look in np.flatnonzero((np.abs(away) < 0.06) & ~np.isnan(turns)).tolist()
    ]
    return max(routes, key=lambda own: min(away[own["left"]], -away[own["right"]]))


class Steered:
    """Moves back and forth through frames at their own rate, some time after each prompt."""

    def __init__(self, frames, rate, stops, delay=lambda: 0.8):
        self.frames, self.rate, self.stops, self.delay = frames, rate, stops, delay
        self.place = self.goal = float(stops["look"])
        self.prompt, self.due, self.time = "look", 0.0, 0.0

    def hear(self, prompt, time):
        if prompt != self.prompt and prompt in self.stops:
            self.prompt, self.due = prompt, time + self.delay()

    def frame(self, time):
        for until in (min(max(self.due, self.time), time), time):
            reach = (until - self.time) * self.rate
            self.place += np.clip(self.goal - self.place, -reach, reach)
            self.time = until
            if until >= self.due:
                self.goal = self.stops[self.prompt]
        return self.frames[round(self.place)]


class Looped:
    """Plays frames over and over, whatever the prompts say."""

    def __init__(self, frames, rate, start=0.0):
        self.frames, self.rate, self.start = frames, rate, start

    def hear(self, prompt, time):
        pass

    def frame(self, time):
        return self.frames[int((self.start + time) * self.rate) % len(self.frames)]


def steered_recording(detector, path, delay=lambda: 0.8):
    frames, rate = recording(path)
    return Steered(frames, rate, route(turns_of(detector, frames)), delay)


def play(session, camera, rate=5, until=lambda: False):
    """Run a session to its end, and return its steps with their times."""
    steps = []
    while session.result is None and not until():
        time = len(steps) / rate
        step = session.observe(camera.frame(time), time, channels="rgb")
        camera.hear(step.prompt, time)
        steps.append((time, step))
    return steps


def on_sheet(picture, face, yaw, *, bend=0.0, pitch=0.0, roll=0.0):
    """A picture as a camera sees it on a sheet that is turned about the face, in degrees.

    With `bend`, the sheet is folded along the nose into a curve that falls away on both sides, by
    that share of the face's width at its edges. The camera is four face widths away.
    """
    height, width = picture.shape[:2]
    x, y = face.centre
    distance = 4 * face.width
    rotation = np.eye(3)
    for axis, degrees in ((1, -yaw), (0, pitch), (2, roll)):
        rotation = cv2.Rodrigues(np.eye(3)[axis] * math.radians(degrees))[0] @ rotation
    edges = np.linspace(0, width, 41 if bend else 2)
    depths = bend * face.width * np.minimum(np.abs(edges - x) / (face.width / 2), 2) ** 1.3
    shown = np.full_like(picture, 128)
    strips = range(len(edges) - 1)
    corners = {
        strip: np.array(
            [
                (edges[strip + side], row, depths[strip + side])
                for side in (0, 1)
                for row in (0, height)
            ]
        )
        for strip in strips
    }
    placed = {strip: (own - (x, y, 0)) @ rotation.T for strip, own in corners.items()}
    for strip in sorted(strips, key=lambda own: -placed[own][:, 2].mean()):
        depth = np.maximum(distance + placed[strip][:, 2:], distance / 20)
        seen = placed[strip][:, :2] * distance / depth + (x, y)
        warp = cv2.getPerspectiveTransform(
            corners[strip][:, :2].astype(np.float32), seen.astype(np.float32)
        )
        first, last = int(edges[strip]), min(int(edges[strip + 1]) + 2, width)
        shift = np.array([[1, 0, first], [0, 1, 0], [0, 0, 1.0]])
        part = np.ascontiguousarray(picture[:, first:last])
        cv2.warpPerspective(
            part, warp @ shift, (width, height), shown, borderMode=cv2.BORDER_TRANSPARENT
        )
    return shown
