import random
from contextlib import closing

from ledger.store.index import Index
from ledger.store.setup import open_log


def test_the_index_agrees_with_a_plain_set_through_any_changes(database):
    chance, index, entries = random.Random(7), Index(), set()
    names = ["lane/a/x", "lane/a/运维", "lane/a/y", "lane/a0/x", "lane/b/x"]
    with closing(open_log(database, ())) as log:
        for _ in range(20):
            with log.database.writing() as session:
                for _ in range(150):
                    name, rank, stream = chance.choice(names), chance.randrange(-20, 20), chance.choice("pqr")
                    moved = ([(name, rank)], []) if (name, rank, stream) in entries else ([], [(name, rank)])
                    index.move(stream, *moved)
                    entries ^= {(name, rank, stream)}

                    name, limit = chance.choice(names), chance.choice([1, 1, 5, 40, None])
                    expected = sorted(entry[1:] for entry in entries if entry[0] == name)
                    assert index.find(session, name, limit) == expected[:limit]
                    floor = chance.choice([3.0, 3.0, 3.5, 8.0])
                    above = [rank for rank, _ in expected if rank > floor]
                    assert index.tally(session, name, floor) == (len(above), min(above, default=None))
                assert sorted(index.branches(session, "lane/a")) == ["x", "y", "运维"]
                index.write(session)
                index.end_transaction()
