import asyncio

from hub_core.stores.batching import Batcher


def recording():
    trips = []

    async def trip(items):
        trips.append(items)
        return items

    return Batcher(trip), trips


async def test_an_item_that_comes_alone_is_sent_at_once():
    batcher, trips = recording()
    answer = batcher.ask("only")
    await asyncio.sleep(0)
    assert trips == [["only"]]
    assert await answer == "only"


async def test_under_load_late_items_join_a_trip_but_cannot_hold_it_back_for_ever():
    batcher, trips = recording()
    answers = [batcher.ask(0)]
    for item in range(1, 60):
        answers.append(batcher.ask(item))
        await asyncio.sleep(0)
    assert await asyncio.gather(*answers) == list(range(60))
    assert 2 < len(trips[0]) < 20
