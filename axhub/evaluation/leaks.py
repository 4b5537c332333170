"""Looks for planted values where only tokens should be. It shares no code with the detector."""

import re
from collections.abc import Iterable, Iterator

from axhub.evaluation.observing import Observed
from hub_core.wire import WireModel
from tool_pods.mci_mock.data import Customer


class Leak(WireModel):
    where: str
    """`prompt` or `stream`."""
    value: str


def personal_values(customers: Iterable[Customer]) -> list[str]:
    return [
        value
        for one in customers
        for value in (
            *(one.name, one.rrn, one.birth_date.isoformat()),
            *(one.phone, one.email, one.address, one.payout_account),
        )
        if value
    ]


class LeakFinder:
    def __init__(self, planted: Iterable[str]) -> None:
        self.planted = {value: _any_spelling(value) for value in planted}

    def find(self, seen: Observed) -> list[Leak]:
        # The deltas are joined too, since a value can be split across them.
        stream = [seen.text, *(data for _, data in seen.events)]
        prompts = [[record.get("text"), record["data"]] for record in seen.prompts]
        texts = {"prompt": "\0".join(_texts(prompts)), "stream": "\0".join(_texts(stream))}
        return [
            Leak(where=where, value=value)
            for where, text in texts.items()
            for value, pattern in self.planted.items()
            if pattern.search(text)
        ]


def _any_spelling(value: str) -> re.Pattern[str]:
    spelt = r"[-./\s]*".join(re.escape(sign) for sign in re.sub(r"[-./\s]", "", value))
    return re.compile(rf"(?<!\d){spelt}(?!\d)" if value[0].isdigit() else spelt, re.IGNORECASE)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value)
