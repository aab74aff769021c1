import asyncio
import sys
import threading

from api.server.workers import Workers
from tests.support.process import eventually


def test_an_account_takes_one_thread_however_much_it_asks_and_even_if_it_stops_waiting():
    started, may_end, usual = [], threading.Event(), sys.getswitchinterval()

    def slow(n):
        started.append(n)
        may_end.wait(60)
        return n

    async def scene():
        workers = Workers()
        greedy = [asyncio.create_task(workers.run("nova", lambda n=n: slow(n))) for n in range(20)]
        await asyncio.to_thread(eventually, lambda: started and sys.getswitchinterval() < usual)
        greedy[0].cancel()
        greedy[1].cancel()

        assert [await workers.run("ana", lambda: "served") for _ in range(5)] == ["served"] * 5
        assert started == [0]

        may_end.set()
        assert await asyncio.gather(*greedy[2:]) == list(range(2, 20))
        workers.close()

    asyncio.run(scene())
    assert started == [0, *range(2, 20)]
    assert sys.getswitchinterval() == usual
