import hashlib
import json
import re
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from hub_core.errors import StartupError
from hub_core.manifest import PodManifest
from tool_pods.ages import age, insurance_age
from tool_pods.sdk import (
    Call,
    Dto,
    Embeds,
    Personal,
    PersonName,
    Phone,
    Pii,
    Pod,
    load_pod,
    tool,
    tool_group,
)


class Contact(Dto):
    full_name: PersonName
    phones: list[Phone]


class Note(Dto):
    contact: Contact
    badge: Annotated[Personal, Pii("STAFF_ID")] | None = None
    text: Annotated[str, Embeds("PERSON")] = ""


class Kindless(Dto):
    value: Personal


def group(name="demo.note.text.save", takes=Note, **options):
    @tool_group(routing="DIRECT", category_key="common")
    class Notes:
        @tool(name, title="t", description="d", permissions=["note:write"], **options)
        async def save(self, note: takes, call: Call) -> Note:
            return note

    return Notes


def test_marks_and_options_reach_the_manifest():
    notes = group(register=False, visible=False, requires_approval=True, destructive=True)
    [manifest] = Pod("demo", publisher="tests", groups=[notes]).manifest().to_json()["tools"]
    for schema in (manifest["inputSchema"], manifest["outputSchema"]):
        contact = schema["$defs"]["Contact"]["properties"]
        assert contact["fullName"] == {"type": "string", "x-pii": "PERSON"}
        assert contact["phones"]["items"]["x-pii"] == "PHONE"
        assert schema["properties"]["badge"]["anyOf"][0]["x-pii"] == "STAFF_ID"
        assert schema["properties"]["text"]["x-pii-embeds"] == ["PERSON"]
    assert [manifest[key] for key in ("register", "visible", "requiresApproval")] == [0, 0, 1]
    assert manifest["hints"] == {"readOnly": False, "destructive": True, "idempotent": False}
    assert (manifest["routingType"], manifest["categoryKey"]) == ("DIRECT", "common")


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([group("demo.Note.save")], "save: name"),
        ([group("other.note.text.save")], "must start with its pod's name"),
        ([group(), group()], "declared twice"),
        ([group(takes=dict)], "must have the form"),
        ([group(takes=Kindless)], "needs a kind"),
        ([Contact], "needs the @tool_group"),
        ([], "no method"),
    ],
)
def test_a_wrong_declaration_stops_start_up(groups, cause):
    with pytest.raises(StartupError, match=cause):
        Pod("demo", publisher="tests", groups=groups)


@pytest.mark.parametrize("target", ["nope", "no.such:pod", "json:nope", "json:loads", ".x:y", ""])
def test_an_unknown_pod(target):
    with pytest.raises(StartupError, match=r"(?i)pod"):
        load_pod(target)


def test_personal_data_cannot_enter_an_unmarked_field():
    with pytest.raises(ValidationError) as raised:
        Note(contact=Contact(full_name="x", phones=[]), text=Personal("김서연"))
    assert "김서연" not in str(raised.value)


@given(st.text(st.characters(categories=["Lo"]), min_size=1))
def test_no_way_of_printing_shows_a_value(name):
    contact = Contact(full_name=name, phones=[name])
    note = Note(contact=contact, text=name)
    shown = f"{note} {note!r} {contact.full_name} {contact.phones} {contact.model_dump()}"
    assert name not in shown + contact.model_dump_json()
    assert contact.full_name.reveal() == name


@pytest.mark.parametrize(
    ("born", "today", "ages"),
    [
        ("1990-03-15", "2026-09-14", (36, 36)),
        ("1990-03-15", "2026-09-15", (36, 37)),
        ("1990-03-15", "2027-03-15", (37, 37)),
        ("1990-08-31", "2027-02-28", (36, 36)),
        ("1990-08-31", "2027-03-01", (36, 37)),
        ("2000-02-29", "2027-02-28", (26, 27)),
        ("2000-02-29", "2027-03-01", (27, 27)),
    ],
)
def test_ages(born, today, ages):
    days = date.fromisoformat(born), date.fromisoformat(today)
    assert (age(*days), insurance_age(*days)) == ages


@given(st.dates(date(1900, 1, 1), date(2030, 1, 1)), st.integers(0, 40_000))
def test_insurance_age_is_the_age_or_one_more(born, days):
    today = born + timedelta(days)
    assert age(born, today) == (int(f"{today:%Y%m%d}") - int(f"{born:%Y%m%d}")) // 10_000
    assert insurance_age(born, today) - age(born, today) in (0, 1)


def test_the_documented_manifest_hashes_as_it_is_served():
    page = (Path(__file__).parents[2] / "docs/pod-protocol.md").read_text("utf-8")
    example = json.loads(re.search(r"## Manifest\n\n```json(.*?)```", page, re.DOTALL)[1])
    [parsed] = PodManifest.model_validate(example).tools
    assert parsed.digest() == hashlib.sha256(rfc8785.dumps(example["tools"][0])).hexdigest()
