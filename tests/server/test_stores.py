"""Both stores keep the same promises."""

import asyncio
import time

import pytest

from padlab.server.redis_store import RedisStore
from padlab.server.store import MemoryStore

HOUR = 3600


@pytest.fixture
def run(store):
    async def with_store(steps):
        opened = RedisStore(store) if store else MemoryStore()
        try:
            await asyncio.wait_for(steps(opened), 60)
        finally:
            await opened.close()

    return lambda steps: asyncio.run(with_store(steps))


def test_a_value_is_replaced_only_while_it_is_unchanged(run):
    async def steps(store):
        await store.add("key", b"\x00old\xff", HOUR)
        new = [bytes([number]) for number in range(20)]
        won = await asyncio.gather(*(store.replace("key", b"\x00old\xff", own) for own in new))
        assert sum(won) == 1
        assert await store.get("key") == (value := new[won.index(True)])
        assert sum(await asyncio.gather(store.delete("key"), store.delete("key"))) == 1
        assert not await store.replace("key", value, b"again")
        assert await store.get("key") is None

    run(steps)


def test_a_pool_gives_out_no_more_places_than_it_has(run):
    async def steps(store):
        assert [await store.claim("pool", f"asks {n}", 1, 0) for n in range(3)] == [0, 0, 0]
        waits = await asyncio.gather(*(store.claim("pool", str(n), 3, HOUR) for n in range(200)))
        assert waits.count(0) == 3
        assert min(filter(None, waits)) == pytest.approx(HOUR, abs=60)
        holder = str(waits.index(0))
        assert await store.claim("pool", holder, 3, HOUR) == 0
        await store.release("pool", "a stranger")
        assert await store.claim("pool", "late", 3, 0)
        await store.release("pool", holder)
        assert await store.claim("pool", "late", 3, HOUR) == 0
        assert await store.claim("pool", "later", 3, HOUR)

    run(steps)


def test_values_and_places_expire_each_at_its_own_time(run):
    async def steps(store):
        assert await store.now() == pytest.approx(time.time(), abs=60)
        await store.claim("pool", "renewed", 2, 0.05)
        await store.claim("pool", "renewed", 2, HOUR)
        await store.claim("pool", "brief", 2, 0.1)
        await store.add("key", b"old", 0.2)
        await store.replace("key", b"old", b"new")
        while await store.get("key"):
            await asyncio.sleep(0.02)
        assert await store.claim("pool", "next", 2, HOUR) == 0
        assert await store.claim("pool", "third", 2, HOUR)

    run(steps)
