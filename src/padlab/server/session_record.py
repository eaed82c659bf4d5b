"""A session as the store holds it, and the ways in which the service itself can end one."""

from pydantic import BaseModel, ConfigDict

from padlab.server.refusals import RefusalError
from padlab.server.session_schemas import SessionReport

ENDINGS = {
    "expired": "The session was not finished in time. Start a new one.",
    "too_many_attempts": "There have been too many attempts. Try again later.",
    "too_many_frames": "The session was sent too many frames. Start a new one.",
}


class SessionRecord(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    report: SessionReport
    token_hash: str
    machine: str
    """The state machine's JSON. It stays text, since another version of padlab may not read it."""
    frames: int = 0
    first_frame: float | None = None
    elapsed: float = 0
    is_charged: bool = False
    pictures: list[bytes] = []

    def end(self, **outcome: object) -> None:
        self.report, self.machine = self.report.model_copy(update={"state": "done"} | outcome), ""

    def end_undecided(self, code: str, state: str = "done") -> None:
        self.end(state=state, decision="no_decision", code=code, reason=ENDINGS[code])

    def expire_by(self, now: float) -> None:
        if self.report.state == "open" and now >= self.report.expires.timestamp():
            self.end_undecided("expired", state="expired")

    def refuse_if_over(self) -> None:
        if self.report.state == "done":
            raise RefusalError(409, "done", "The session is done, and takes no more frames.")
        if self.report.state == "expired":
            raise RefusalError(410, "expired", ENDINGS["expired"])
