"""The store that several replicas share: a Redis or Valkey server."""

import hashlib
import math
from collections.abc import Awaitable
from typing import Any

import redis
import redis.asyncio

from padlab.server.refusals import RefusalError
from padlab.support.errors import PadlabError
from padlab.support.progress import log

_PREFIX = "padlab:"
_PATIENCE = 2
"""The store counts as down if it does not answer within this many seconds."""

_REPLACE = """
local value = redis.call('GET', KEYS[1])
if not value or redis.sha1hex(value) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL')
return 1
"""
# A pool is a sorted set of its holders, each scored by the millisecond at which its place is free.
_CLAIM = """
local pool, holder, places, milliseconds = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', pool, '-inf', now)
if not redis.call('ZSCORE', pool, holder) and redis.call('ZCARD', pool) >= places then
    return redis.call('ZRANGE', pool, 0, 0, 'WITHSCORES')[2] - now
end
redis.call('ZADD', pool, now + milliseconds, holder)
redis.call('PEXPIREAT', pool, redis.call('ZRANGE', pool, -1, -1, 'WITHSCORES')[2])
return 0
"""


class RedisStore:
    """A `Store` at a redis://, rediss:// or unix:// address. No message shows its password."""

    def __init__(self, address: str) -> None:
        patience = {"socket_timeout": _PATIENCE, "socket_connect_timeout": _PATIENCE}
        try:
            with redis.Redis.from_url(address, **patience) as trial:
                trial.ping()
        except redis.RedisError as error:
            raise PadlabError(
                f"Cannot use the store ({str(error).rstrip('.')}). Start it, or correct --store.",
                "store_down",
            ) from None
        except (ValueError, TypeError):
            raise PadlabError(
                "--store takes an address such as redis://HOST:6379/0, or "
                "rediss://:PASSWORD@HOST for TLS. Percent-encode any symbols in the password.",
                "bad_option",
            ) from None
        pool = redis.asyncio.BlockingConnectionPool.from_url(address, timeout=_PATIENCE, **patience)
        self._redis = redis.asyncio.Redis.from_pool(pool)
        self._replace = self._redis.register_script(_REPLACE)
        self._claim = self._redis.register_script(_CLAIM)
        self._is_down = False

    async def now(self) -> float:
        seconds, microseconds = await self._answer(self._redis.time())
        return float(seconds + microseconds / 1e6)

    async def add(self, key: str, value: bytes, seconds: float) -> None:
        await self._answer(self._redis.set(_PREFIX + key, value, px=math.ceil(seconds * 1000)))

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._answer(self._redis.get(_PREFIX + key))
        return value

    async def replace(self, key: str, old: bytes, new: bytes) -> bool:
        digest = hashlib.sha1(old, usedforsecurity=False).hexdigest()
        return bool(await self._answer(self._replace([_PREFIX + key], [digest, new])))

    async def delete(self, key: str) -> bool:
        return bool(await self._answer(self._redis.delete(_PREFIX + key)))

    async def claim(self, pool: str, holder: str, places: int, seconds: float) -> float:
        arguments: list[str | int] = [holder, places, math.ceil(seconds * 1000)]
        return float(await self._answer(self._claim([_PREFIX + pool], arguments))) / 1000

    async def release(self, pool: str, holder: str) -> None:
        await self._answer(self._redis.zrem(_PREFIX + pool, holder))

    async def close(self) -> None:
        await self._redis.aclose()

    async def _answer(self, call: Awaitable[Any]) -> Any:
        try:
            answer = await call
        except redis.RedisError as error:
            if not self._is_down:
                log.warning(f"The store failed, so sessions are refused: {error}")
            self._is_down = True
            raise RefusalError(
                503, "store_down", "The store of sessions does not answer. Try again shortly.", 1
            ) from None
        self._is_down = False
        return answer
