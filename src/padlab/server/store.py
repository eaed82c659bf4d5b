"""What sessions need from a store, and the store that keeps it in this process's memory."""

import asyncio
import time
from typing import Protocol


class Store(Protocol):
    """Values that expire, and pools with a limited number of places. Each call is atomic.

    A store knows nothing of sessions. A call that cannot reach it refuses the request with 503.
    """

    async def now(self) -> float:
        """Return the Unix time on the one clock that all replicas share."""

    async def add(self, key: str, value: bytes, seconds: float) -> None:
        """Store a value under a new key, and drop it after `seconds`."""

    async def get(self, key: str) -> bytes | None: ...

    async def replace(self, key: str, old: bytes, new: bytes) -> bool:
        """Replace the value only if it is still `old`, and say whether it was. Its expiry stays."""

    async def delete(self, key: str) -> bool:
        """Drop a value, and say whether it was there."""

    async def claim(self, pool: str, holder: str, places: int, seconds: float) -> float:
        """Give `holder` one of the pool's places for `seconds`, or renew the place that it has.

        Return 0 on success, and otherwise the seconds until a place is free. A claim for 0 seconds
        takes nothing, and so only asks whether there is room.
        """

    async def release(self, pool: str, holder: str) -> None:
        """Free the holder's place, if it has one."""

    async def close(self) -> None: ...


class MemoryStore:
    """The store of a single replica. Only the event loop uses it, so it needs no lock.

    Timers drop what has expired, so that no picture stays just because no request arrives.
    """

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._pools: dict[str, dict[str, asyncio.TimerHandle]] = {}
        self._started = time.time() - time.monotonic()

    async def now(self) -> float:
        return self._started + time.monotonic()

    async def add(self, key: str, value: bytes, seconds: float) -> None:
        self._values[key] = value
        asyncio.get_running_loop().call_later(seconds, self._values.pop, key, None)

    async def get(self, key: str) -> bytes | None:
        return self._values.get(key)

    async def replace(self, key: str, old: bytes, new: bytes) -> bool:
        if is_unchanged := self._values.get(key) == old:
            self._values[key] = new
        return is_unchanged

    async def delete(self, key: str) -> bool:
        return self._values.pop(key, None) is not None

    async def claim(self, pool: str, holder: str, places: int, seconds: float) -> float:
        loop, timers = asyncio.get_running_loop(), self._pools.get(pool, {})
        if holder not in timers and len(timers) >= places:
            return max(0.001, min(timer.when() for timer in timers.values()) - loop.time())
        self._free(pool, holder)
        if seconds:
            timer = loop.call_later(seconds, self._free, pool, holder)
            self._pools.setdefault(pool, {})[holder] = timer
        return 0

    async def release(self, pool: str, holder: str) -> None:
        self._free(pool, holder)

    async def close(self) -> None:
        self._values.clear()

    def _free(self, pool: str, holder: str) -> None:
        if timer := self._pools.get(pool, {}).pop(holder, None):
            timer.cancel()
            if not self._pools[pool]:
                del self._pools[pool]
