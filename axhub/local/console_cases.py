"""The console's made-up customers, and saved cases that name them instead of holding values."""

import json
import re
from collections.abc import Mapping, Sequence

from hub_core.tokens import Kind, TokenGrammar, kind_of
from hub_core.wire import JsonObject
from pii_gateway.entries import Entries
from tool_pods.mci_mock.data import Customer, load_customers

TestCustomers = Mapping[str, Mapping[str, str]]
"""Values by customer, then by kind or field name. `{{customer1.RRN}}` refers to one."""

# For the kinds that a customer has no value of.
_MADE_UP: Mapping[str, str] = {
    Kind.PHONE: "01000000000",
    Kind.EMAIL: "test@example.com",
    Kind.ADDRESS: "서울특별시 중구 가상로 1",
    Kind.ACCOUNT: "110000000001",
    Kind.CARD: "4111111111111111",
    Kind.PASSPORT: "M00000001",
    Kind.DRIVER_LICENSE: "112000000110",
}


def made_up_customers() -> TestCustomers:
    """Never an operator's customers, who may be real: these values go to the browser."""
    return {f"customer{n}": _values_of(one) for n, one in enumerate(load_customers(None), 1)}


def _values_of(customer: Customer) -> dict[str, str]:
    own = {
        Kind.PERSON: customer.name,
        Kind.RRN: customer.rrn,
        Kind.BIRTHDATE: f"{customer.birth_date:%Y%m%d}",
        Kind.PHONE: customer.phone,
        Kind.EMAIL: customer.email,
        Kind.ADDRESS: customer.address,
        Kind.ACCOUNT: customer.payout_account,
        "contractNo": next((one.contract_no for one in customer.contracts), None),
        "claimNo": next((one.claim_no for one in customer.claims), None),
    }
    return {**_MADE_UP, **{field: value for field, value in own.items() if value}}


def with_references(
    masked: JsonObject, held: Entries, grammar: TokenGrammar, customers: TestCustomers, chosen: str
) -> tuple[JsonObject, Sequence[str]]:
    """Turns each token into a reference. Also gives the kinds whose values were swapped for it."""
    order = [chosen, *customers]
    known = {
        value: _reference(name, field)
        for name in reversed(order)
        for field, value in customers[name].items()
    }
    swapped: set[str] = set()

    def refer(token: re.Match[str]) -> str:
        if (entry := held.get(token[0])) and entry.value in known:
            return known[entry.value]
        swapped.add(kind_of(token[0]))
        return _reference(chosen, kind_of(token[0]))

    text = grammar.regex.sub(refer, json.dumps(masked, ensure_ascii=False))
    # A test value that the detector passed over, such as a contract number, inside a string.
    values = re.compile("|".join(map(re.escape, sorted(known, key=len, reverse=True))))
    text = re.sub(r'"(?:[^"\\]|\\.)*"', lambda s: values.sub(lambda v: known[v[0]], s[0]), text)
    return json.loads(text), sorted(swapped)


def _reference(customer: str, field: str) -> str:
    return f"{{{{{customer}.{field}}}}}"
