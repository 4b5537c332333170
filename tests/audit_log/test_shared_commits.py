import asyncio

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent


async def test_a_change_commits_with_its_record_and_a_failing_one_takes_no_other_along(books):
    books.sql("CREATE TABLE notes (name TEXT PRIMARY KEY)", "INSERT INTO notes VALUES ('taken')")

    def record(name):
        def change(db):
            db.execute(sa.text("INSERT INTO notes VALUES (:name)"), {"name": name})
            if name == "refused":
                raise LookupError

        event = AuditEvent(action=Action.TURN_ENDED, code=name)
        return books.log.record(books.who, event, change=change)

    names = ["a", "taken", "b", "refused", "c"]
    answers = await asyncio.gather(*map(record, names), return_exceptions=True)

    assert answers[::2] == [None] * 3
    assert answers[1].code == "AUDIT_UNAVAILABLE"
    assert isinstance(answers[3], LookupError)
    with books.database.engine.connect() as db:
        notes = db.scalars(sa.text("SELECT name FROM notes ORDER BY name")).all()
        details = db.scalars(sa.text("SELECT detail FROM audit_records ORDER BY seq")).all()
    assert notes == ["a", "b", "c", "taken"]
    assert [detail.rpartition(":")[2] for detail in details] == ['"a"}', '"b"}', '"c"}']
    await books.write(1)
    assert books.faults() == []
