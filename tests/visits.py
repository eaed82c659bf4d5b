"""Clients of the service's sessions, which send the puppet's frames by a clock of their own."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import puppet
from puppet import HOME, LIVE
from warmth import png

TOKEN = "0123456789abcdef"
_TURNS = {"look": 0, "left": 0.3, "right": -0.3}


@cache
def frame(prompt="look", warmth=LIVE):
    return png(puppet.frame((HOME, _TURNS[prompt], warmth)))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Clock:
    """Stands in for the stores' clock, and moves only when a test says so."""

    def __init__(self):
        self.time = time.time()

    async def now(self):
        return self.time


class Visit:
    """One session, as its back end and its device see it."""

    def __init__(self, client, clock, user="ada", **fields):
        opened = client.post("/v1/sessions", json={"user": user, **fields}, headers=bearer(TOKEN))
        assert opened.status_code == 201, opened.text
        self.client, self.clock, self.opened = client, clock, opened.json()
        self.path, self.prompt = f"/v1/sessions/{self.opened['id']}", "look"
        self.headers = bearer(self.opened["token"])

    def send(self, body=None, *, through=None, warmth=LIVE, seconds=0.5):
        """Sends a frame, which by default obeys the last prompt."""
        self.clock.time += seconds
        body = frame(self.prompt, warmth) if body is None else body
        client = through or self.client
        answer = client.post(f"{self.path}/frames", content=body, headers=self.headers)
        if answer.status_code == 200 and answer.json()["prompt"] != "done":
            self.prompt = answer.json()["prompt"]
        return answer

    def send_until(self, *prompts, **options):
        """Returns the answers, up to the first refusal or the first of these prompts."""
        answers = [self.send(**options)]
        while answers[-1].status_code == 200 and answers[-1].json()["prompt"] not in prompts:
            answers.append(self.send(**options))
        return answers

    def finish(self, **options):
        return self.send_until("done", **options)

    def reach_a_turn(self, **options):
        return self.send_until("left", "right", **options)[-1]

    def get(self, rest=""):
        return self.client.get(self.path + rest, headers=bearer(TOKEN))

    def report(self):
        return self.get().raise_for_status().json()

    def delete(self):
        return self.client.delete(self.path, headers=bearer(TOKEN))


@contextmanager
def held_frame(visit, detector):
    """Keeps one of the visit's frames inside the detector, and gives the future of its answer."""
    finder, entered, release = detector.locator.finder, threading.Event(), threading.Event()

    def find(image):
        del finder.find
        entered.set()
        release.wait(60)
        return finder.find(image)

    finder.find = find
    with ThreadPoolExecutor() as pool:
        try:
            sent = pool.submit(visit.send)
            assert entered.wait(60)
            yield sent
        finally:
            release.set()


def opening(client, user="ada"):
    return client.post("/v1/sessions", json={"user": user}, headers=bearer(TOKEN))


def refused(answer):
    return answer.status_code, answer.json().get("code")
