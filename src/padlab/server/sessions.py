"""Liveness sessions behind the service: their tokens, clock, attempts and limits.

A session is one value in the store, so any replica can take its next frame. A frame's answer is
revealed only after its attempt is charged and its new state is stored. Whatever fails before then,
the sender learns nothing from that frame.
"""

import asyncio
import hashlib
import secrets
import unicodedata
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from fastapi import HTTPException

from padlab.scoring.detector import Detector
from padlab.server.access import SESSION_TOKEN_PREFIX, wrong_token
from padlab.server.checker import Checker
from padlab.server.metrics import Metrics
from padlab.server.refusals import RefusalError
from padlab.server.session_record import ENDINGS, SessionRecord
from padlab.server.session_schemas import (
    Instruction,
    OpenedSession,
    SessionReport,
    SessionRequest,
    SessionSettings,
)
from padlab.server.settings import ServiceSettings
from padlab.server.store import Store
from padlab.sessions.session import LivenessSession
from padlab.sessions.state import SessionState
from padlab.support.errors import PadlabError, listing
from padlab.support.version import padlab_version
from padlab.tables.names import name_key

MOST_OPEN_PER_USER = 20
_HOUR = 3600
_LOCK_SECONDS = 2
"""A replica that dies while it judges a frame holds up that session for at most this long."""


class Sessions:
    def __init__(
        self,
        detector: Detector,
        settings: ServiceSettings,
        store: Store,
        checker: Checker,
        metrics: Metrics,
    ) -> None:
        self._detector, self._settings, self._store = detector, settings, store
        self._checker, self._metrics = checker, metrics

    async def open(self, request: SessionRequest) -> OpenedSession:
        user, settings, store = _user_key(request.user), self._settings, self._store
        try:
            machine = LivenessSession(self._detector, turns=request.turns, group=request.group)
        except PadlabError as error:
            raise HTTPException(422, str(error)) from None
        id, token = secrets.token_hex(16), SESSION_TOKEN_PREFIX + secrets.token_urlsafe(32)
        lifetime = settings.session_seconds + settings.result_seconds
        if wait := await store.claim(f"attempts:{user}", id, settings.attempts, 0):
            detail = f"The user has used all {settings.attempts} attempts of the last hour."
            raise RefusalError(429, "too_many_attempts", detail, wait)
        if wait := await store.claim(
            f"open:{user}", id, MOST_OPEN_PER_USER, settings.session_seconds
        ):
            detail = f"The user has {MOST_OPEN_PER_USER} open sessions. Delete one, or wait."
            raise RefusalError(429, "too_many_sessions", detail, wait)
        if wait := await store.claim("sessions", id, settings.max_sessions, lifetime):
            await store.release(f"open:{user}", id)
            detail = f"The store holds its limit of {settings.max_sessions} sessions."
            raise RefusalError(503, "store_full", detail, wait)
        group = self._detector.known_group(request.group)
        report = SessionReport(
            id=id,
            user=request.user,
            expires=datetime.fromtimestamp(await store.now() + settings.session_seconds, UTC),
            turns=request.turns,
            detector=self._detector.sha256,
            settings=self._settings_for(group, machine.state.rules.model_dump(mode="json")),
        )
        record = SessionRecord(
            report=report, token_hash=_hash(token), machine=machine.state.model_dump_json()
        )
        await store.add(f"session:{id}", record.model_dump_json().encode(), lifetime)
        self._metrics.session_opened()
        return OpenedSession(id=id, token=token, expires=report.expires)

    async def read(self, id: str) -> tuple[SessionReport, list[bytes]]:
        """Return a session's report and its pictures, for the back end.

        An accepted attempt is given back here, and not with the last frame. Otherwise an attacker
        could learn the verdict before the back end does, from whether another session is refused.
        """
        _, record, _ = await self._load(id)
        if record.report.decision == "bona_fide":
            await self._store.release(f"attempts:{_user_key(record.report.user)}", id)
        return record.report, record.pictures

    async def delete(self, id: str) -> None:
        """Drop all but the session's attempt. Of several calls at once, only one succeeds."""
        _, record, _ = await self._load(id)
        if not await self._store.delete(f"session:{id}"):
            raise _no_session()
        await self._store.release(f"open:{_user_key(record.report.user)}", id)
        await self._store.release("sessions", id)

    @asynccontextmanager
    async def one_frame_at_a_time(self, id: str, token: str) -> AsyncIterator[None]:
        """Check the token, and keep the session's other frames out, on every replica.

        So a token holds at most one place in the queue. The lock is renewed for as long as the
        frame takes, or a sender could push aside a frame that is slow to judge.
        """
        _, record, _ = await self._load(id)
        if not secrets.compare_digest(_hash(token), record.token_hash):
            raise wrong_token("the session's")
        record.refuse_if_over()
        self._refuse_other_settings(record.report)
        lock, holder, finished = f"frame:{id}", secrets.token_hex(8), asyncio.Event()
        if await self._store.claim(lock, holder, 1, _LOCK_SECONDS):
            raise _frame_in_progress()

        async def hold() -> None:
            with suppress(RefusalError):  # If the store is down, the lock expires by itself.
                while not await _is_set_within(finished, _LOCK_SECONDS / 4):
                    await self._store.claim(lock, holder, 1, _LOCK_SECONDS)
                await self._store.release(lock, holder)

        holding = asyncio.create_task(hold())
        try:
            yield
        finally:
            finished.set()
            await holding

    async def observe(self, id: str, frame: bytes) -> Instruction:
        """Apply a frame that has just arrived in full, which is the time that it gets."""
        stored, record, now = await self._load(id)
        record.refuse_if_over()
        record.frames, record.first_frame = record.frames + 1, record.first_frame or now
        record.elapsed = max(record.elapsed, now - record.first_frame)
        state = SessionState.model_validate_json(record.machine)
        machine = LivenessSession.resume(self._detector, state)
        step = await self._checker.run(lambda: machine.observe(frame, record.elapsed))
        instruction = Instruction(prompt=step.prompt, code=step.code, reason=step.reason)
        # The back end may have been told by now that the session expired, and that must stay true.
        record.expire_by(await self._store.now())
        record.refuse_if_over()

        if machine.attempted and not record.is_charged:
            await self._charge(stored, record)
        if result := machine.result:
            record.pictures = list(result.jpegs)
            record.end(
                decision=result.decision, code=result.code, reason=result.reason, score=result.score
            )
        elif record.frames >= record.report.settings.max_frames:
            record.end_undecided(code := "too_many_frames")
            instruction = Instruction(prompt="done", code=code, reason=ENDINGS[code])
        else:
            record.machine = machine.state.model_dump_json()
        await self._save(stored, record)
        return instruction

    async def _charge(self, stored: bytes, record: SessionRecord) -> None:
        """Take one of the user's attempts, or else end the session and refuse the frame."""
        report = record.report
        pool = f"attempts:{_user_key(report.user)}"
        if await self._store.claim(pool, report.id, report.settings.attempts, _HOUR):
            record.end_undecided(code := "too_many_attempts")
            await self._save(stored, record)
            raise RefusalError(429, code, ENDINGS[code])
        record.is_charged = True

    async def _load(self, id: str) -> tuple[bytes, SessionRecord, float]:
        """Return a session's stored bytes, the session as it stands now, and the time."""
        stored = await self._store.get(f"session:{id}")
        if stored is None:
            raise _no_session()
        record, now = SessionRecord.model_validate_json(stored), await self._store.now()
        record.expire_by(now)
        return stored, record, now

    async def _save(self, stored: bytes, record: SessionRecord) -> None:
        """Store the session, unless it was deleted or changed since it was loaded.

        It can have changed only if this replica stalled for so long that it lost the lock.
        """
        report, key = record.report, f"session:{record.report.id}"
        if not await self._store.replace(key, stored, record.model_dump_json().encode()):
            raise _frame_in_progress() if await self._store.get(key) else _no_session()
        if report.decision:
            self._metrics.session_ended(report.decision, report.code, report.score)
            await self._store.release(f"open:{_user_key(report.user)}", report.id)

    def _settings_for(self, group: str | None, rules: dict[str, object]) -> SessionSettings:
        return SessionSettings(
            threshold=self._detector.threshold_for(group),
            group=group,
            checks=list(self._detector.spec.checks),
            provider=self._settings.provider,
            version=padlab_version(),
            attempts=self._settings.attempts,
            seconds=self._settings.session_seconds,
            max_frames=self._settings.session_frames,
            rules=rules,
        )

    def _refuse_other_settings(self, report: SessionReport) -> None:
        """Refuse a frame unless the report would be true of how this replica judges it."""
        own = dict(self._settings_for(report.settings.group, report.settings.rules))
        differing = [name for name, value in report.settings if own[name] != value]
        if report.detector != self._detector.sha256 or self._detector.locator.finder is None:
            differing = ["detector"]
        if differing:
            detail = (
                f"This replica differs in its {listing(differing)} from the one that opened the "
                "session. Start all replicas with the same detector and options."
            )
            raise RefusalError(503, "other_settings", detail, 1)


def _user_key(user: str) -> str:
    """Return one key for all spellings of a user. It is a hash, since it outlives the session."""
    key = name_key("".join(own for own in user if unicodedata.category(own) != "Cf"))
    if not (key and key.isprintable()):
        raise HTTPException(422, "user: give the account's ID, in printable characters.")
    return _hash(key)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _no_session() -> RefusalError:
    return RefusalError(404, "no_session", "There is no such session, or it has been dropped.")


def _frame_in_progress() -> RefusalError:
    detail = "Another frame of this session is being judged. Send one frame at a time."
    return RefusalError(429, "frame_in_progress", detail, 1)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
