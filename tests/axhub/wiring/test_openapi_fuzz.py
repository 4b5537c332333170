"""Generated and extreme requests get no 5xx, and every reply is as the document says."""

import asyncio
import os
from urllib.parse import quote

import pytest
import requests
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup

from tests.support.api_samples import CONFORMANCE, admitted, sample_for, start_described

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
EXTREME_TEXTS = ["a\x00b", "oidc:\x00", " ", "가" * 300]
EXTREME_NUMBERS = [-1, 2**31, 2**63 - 1, 2**63, 10**30]
EXTREME_MOMENTS = [
    "0001-01-01T00:00:00+23:59",
    "9999-12-31T23:59:59-23:59",
    "2999-12-31T23:59:59Z",
    "2000-01-01T00:00:00+14:00",
]


class Client:
    """Collects faults, so that one run shows all of them."""

    def __init__(self, hub):
        self.hub, self.session, self.faults = hub, requests.Session(), {}

    def send(self, case, who):
        response = case.call(session=self.session, headers=self.hub.headers(who))
        try:
            case.validate_response(response, checks=[not_a_server_error, *CONFORMANCE])
        except FailureGroup as group:
            self.faults.setdefault((case.operation.label, response.status_code), group.message)
        return response

    def report(self):
        self.session.close()
        assert not self.faults, "\n".join(f"{key}{text}" for key, text in self.faults.items())


def fuzz(client, operation, samples):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(cases, st.randoms(use_true_random=True))
    def run(case, random):
        who = random.choice(list(samples))
        # Made-up ids and headers alone would be refused at the door.
        case.headers = {k: v for k, v in (case.headers or {}).items() if random.random() < 0.2}
        for name, real in samples[who].parts().items():
            if isinstance(made := getattr(case, name), dict):
                setattr(case, name, made | {k: v for k, v in real.items() if random.random() < 0.7})
        client.send(case, who)

    run()


@pytest.mark.parametrize("is_fuzzed", [False, pytest.param(True, marks=pytest.mark.slow)])
async def test_each_operation_succeeds_for_whom_it_admits_and_survives_fuzzing(
    start_hub, monkeypatch, request, is_fuzzed
):
    url = request.getfixturevalue("postgres_url") if os.environ.get("FUZZ_POSTGRES") else None
    hub, operations = await start_described(start_hub, monkeypatch, database_url=url)
    client = Client(hub)
    for name, operation in operations.items():
        samples = {who: await sample_for(hub, operation, who) for who in admitted(operation)}
        for who, sample in samples.items():
            reply = await asyncio.to_thread(client.send, operation.Case(**sample.parts()), who)
            if reply.status_code != 200:
                client.faults[name, who] = f" should succeed: {reply.text}"
        if is_fuzzed:
            await asyncio.to_thread(fuzz, client, operation, samples)
    client.report()


def extremes(value):
    """Copies of the value, each with one extreme leaf."""
    if isinstance(value, dict):
        return [value | {key: one} for key, inner in value.items() for one in extremes(inner)]
    if isinstance(value, list):
        return [
            [*value[:at], one, *value[at + 1 :]]
            for at, inner in enumerate(value)
            for one in extremes(inner)
        ]
    if isinstance(value, str):
        return EXTREME_MOMENTS if value.endswith(":00Z") else EXTREME_TEXTS
    return [] if isinstance(value, bool) else EXTREME_NUMBERS


async def test_values_that_postgresql_cannot_hold_cause_no_server_error(
    start_hub, monkeypatch, postgres_url
):
    hub, operations = await start_described(start_hub, monkeypatch, database_url=postgres_url)
    client = Client(hub)
    for operation in operations.values():
        who = admitted(operation)[0]
        sample = await sample_for(hub, operation, who)
        for at in range(len(extremes(sample.parts()))):
            parts = extremes(sample.parts())[at]
            path = {k: quote(v) for k, v in parts.get("path_parameters", {}).items()}
            case = operation.Case(**parts | {"path_parameters": path})
            reply = await asyncio.to_thread(client.send, case, who)
            if reply.status_code == 200 and sample.path_parameters:
                # That used up the approval or the revision.
                sample = await sample_for(hub, operation, who)
    client.report()
