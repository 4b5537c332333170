"""What the conversation has said about the customer now being discussed."""

from collections.abc import Iterator
from typing import Any

from hub_core.manifest import PII_MARK
from hub_core.tokens import Kind, kind_of
from hub_core.wire import JsonObject
from orchestrator.model.planning.fields import plain, property_of


class Memory:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._typed: list[list[str]] = []
        self._results: list[list[tuple[str, bool, str]]] = []

    def hear(self, text: str, tokens: list[str]) -> None:
        """Naming someone else forgets the rest, so that one's number is never used for another."""
        known = {token for typed in self._typed for token in typed}
        known |= {value for result in self._results for _, marked, value in result if marked}
        kinds, new_kinds = set(map(kind_of, known)), set(map(kind_of, set(tokens) - known))
        another_number = new_kinds & {Kind.RRN, Kind.BIRTHDATE} and Kind.RRN in kinds
        if another_number or (Kind.PERSON in new_kinds and kinds & {Kind.RRN, Kind.PERSON}):
            self.texts, self._typed, self._results = [], [], []
        self.texts.append(text)
        self._typed.append(tokens)

    def see(self, result: JsonObject, schema: JsonObject) -> None:
        """A result that identifies someone else, such as a namesake, forgets the rest too."""
        strings = list(_strings("", result, schema))
        found = {value for _, marked, value in strings if marked and kind_of(value) == Kind.RRN}
        if found and (current := set(self.tokens(Kind.RRN))) and found != current:
            self.texts, self._typed, self._results = self.texts[-1:], self._typed[-1:], []
        self._results.append(strings)

    def tokens(self, kind: str) -> list[str]:
        """From the newest message that has any, or else from the newest result's marked fields."""
        returned = [[value for _, marked, value in result if marked] for result in self._results]
        for tokens in reversed(returned + self._typed):
            if found := [token for token in dict.fromkeys(tokens) if kind_of(token) == kind]:
                return found
        return []

    def only_value(self, field_name: str) -> str | None:
        """What the newest result with such a field held, if it held just one value."""
        for result in reversed(self._results):
            if values := {value for name, _, value in result if name == field_name}:
                return values.pop() if len(values) == 1 else None
        return None


def _strings(name: str, value: Any, schema: JsonObject) -> Iterator[tuple[str, bool, str]]:
    if isinstance(value, str):
        yield name, PII_MARK in schema, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(name, item, plain(schema.get("items")))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(key, item, property_of(schema, key))
