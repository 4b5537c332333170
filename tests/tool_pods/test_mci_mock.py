import json
import unicodedata

import pytest

from hub_core.errors import StartupError
from tool_pods.mci_mock.data import load_customers
from tool_pods.mci_mock.server import Journal

CLEAN = {"name": "김서연", "rrn": "9003152234567", "phone": "01023456789"}


def saved(folder, *customers, encoding="utf-8"):
    path = folder / "mci.json"
    path.write_text(json.dumps({"customers": customers}, ensure_ascii=False), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "typed",
    [
        {"rrn": "900315-2234567", "phone": "010-2345-6789"},
        {"rrn": " ９００３１５－２２３４５６７", "phone": "+82 (0)10 2345 6789"},
        {"name": unicodedata.normalize("NFD", " 김서연 ")},
    ],
)
def test_typed_and_saved_forms_load_like_clean_input(tmp_path, typed, encoding):
    [customer] = load_customers(saved(tmp_path, CLEAN | typed, encoding=encoding))
    assert customer.to_json().items() >= (CLEAN | {"number": "C0000001", "claims": []}).items()


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"rrn": "900315-223456"}, "customers.1.rrn"),
        ({"rrn": "9013152234567"}, "customers.1.rrn"),
        ({"rrn": 9003152234567}, "customers.1.rrn"),
        ({"phone": "010-2345"}, "customers.1.phone"),
        ({"claims": [{"claimNo": "CLM2026010100001", "status": "김서연"}]}, "claims.0.status"),
        ({"phnoe": "01023456789"}, "customers.1.phnoe"),
        ({"김서연": "01023456789"}, "customers.1: has an unknown field"),
        ({}, "1.rrn repeats 0.rrn"),
        ({"rrn": "8507211345678", "number": "C0000001"}, "1.number repeats"),
    ],
)
def test_a_bad_file_names_the_field_but_no_value(tmp_path, change, place):
    path = saved(tmp_path, CLEAN, CLEAN | change)
    with pytest.raises(StartupError, match=place) as raised:
        load_customers(path)
    before, named, after = str(raised.value).partition(str(path))
    assert named
    assert not any(part in before + after for part in ("김서연", "2345", "900315"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "line 1"), ('"김"'.encode("cp949"), "UTF-8"), (b"[]", "valid")],
)
def test_an_unreadable_file(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "mci.json").write_bytes(content)
    with pytest.raises(StartupError, match=cause):
        load_customers(tmp_path / "mci.json")


def test_the_journal_keeps_the_newest_that_fit():
    journal = Journal(max_bytes=30)
    for n in range(100):
        journal.add({"n": n})
    assert json.loads(journal.as_json()) == [{"n": 97}, {"n": 98}, {"n": 99}]


@pytest.mark.parametrize(
    ("interface", "rrn", "code"),
    [
        ("CUS00000001", "9003152234567", "0000"),
        ("CUS00000001", "900315-2234567", "E400"),
        ("CUS00000001", "RRN_k3x7a2bd", "E400"),
        ("XXX00000001", "9003152234567", "E501"),
    ],
)
async def test_it_takes_digits_only(http, mci_url, mci_requests, interface, rrn, code):
    actor = {"id": "counselor", "kind": "staff"}
    header = {"interfaceId": interface, "traceId": "t", "requestId": "r", "actor": actor}
    envelope = {"header": header, "body": {"rrno": rrn}}
    async with http.post(f"{mci_url}/interfaces/{interface}", json=envelope) as reply:
        assert (await reply.json())["header"]["resultCode"] == code
    assert [(r["interfaceId"], r["body"]) for r in await mci_requests()] == [(interface, envelope)]
