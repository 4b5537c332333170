import pytest

from audit_log.events import Action, AuditEvent
from audit_log.search import Filter, search

ITEM, OWNER, OTHER = "1" * 32, "a" * 32, "b" * 32


async def write_around_a_link(books):
    attempt = AuditEvent(action=Action.TOOL_DECISION, items=(ITEM,))
    learnt = AuditEvent(action=Action.TOOL_RESULT, subjects=(OWNER,), links=((ITEM, OWNER),))
    unrelated = AuditEvent(action=Action.TOOL_DECISION, items=("2" * 32,))
    await books.log.record(books.who, attempt, learnt, unrelated, attempt)
    await books.database.read(books.checkpoints.advance)


async def test_a_link_reaches_the_records_before_and_after_it(books):
    await write_around_a_link(books)
    found = await search(books.log, Filter(subject=OWNER), 10)
    assert [(r.seq, r.linked_subjects) for r in found] == [(1, (OWNER,)), (2, None), (4, (OWNER,))]
    assert await search(books.log, Filter(subject=OTHER), 10) == []
    assert books.faults() == []


@pytest.mark.parametrize(
    ("statement", "seq"),
    [
        ("DELETE FROM audit_items WHERE seq = 1", 1),
        ("DELETE FROM audit_links", 2),
        (f"UPDATE audit_links SET subject = '{OTHER}'", 2),
        (f"INSERT INTO audit_items VALUES (3, '{ITEM}')", 3),
        (f"INSERT INTO audit_links VALUES (0, '{ITEM}', '{OTHER}')", 0),
        (f"INSERT INTO audit_links VALUES (99, '{ITEM}', '{OTHER}')", 99),
    ],
)
async def test_hiding_or_forging_a_link_fails_verification(books, statement, seq):
    await write_around_a_link(books)
    books.sql(statement)
    assert books.faults() == [("INDEX_EDITED", seq)]
