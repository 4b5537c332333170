"""Replaces the vault key in three steps, so that every replica can read what any other writes."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from axhub.hub_keys import new_secret
from hub_core.errors import StartupError
from hub_core.limits import Limits

RESTART_ALLOWANCE = timedelta(minutes=30)

_TIME = "%Y-%m-%dT%H:%M:%SZ"


@dataclass(frozen=True, repr=False)
class Ring:
    keys: tuple[str, ...]
    note: str | None = None
    """The last step, such as `added 1f2e3d4c TIME`. The keys' order alone cannot tell it."""

    def add(self, now: datetime) -> "Ring":
        if self.note:
            raise self._out_of_turn()
        key = new_secret()
        return Ring((*self.keys, key), _note("added", key, now))

    def promote(self, now: datetime) -> "Ring":
        key, _ = self._after("added")
        return Ring((key, *(one for one in self.keys if one != key)), _note("promoted", key, now))

    def retire(self, now: datetime, wait: timedelta) -> "Ring":
        key, since = self._after("promoted")
        if key != self.keys[0]:
            raise _edited()
        if wait and now < since + wait:
            raise StartupError(
                f"Values under the old key may live until {since + wait:{_TIME}}. Retire it then, "
                "or give --now to make them expire at once."
            )
        return Ring((key,))

    def _after(self, step: str) -> tuple[str, datetime]:
        if not (self.note and self.note.startswith(step)):
            raise self._out_of_turn()
        found = re.fullmatch(r"\w+ (\w{8}) (\S+)", self.note)
        key = next((key for key in self.keys if found and _name(key) == found[1]), None)
        if not (found and key):
            raise _edited()
        try:
            return key, datetime.strptime(found[2], _TIME).replace(tzinfo=UTC)
        except ValueError:
            raise _edited() from None

    def _out_of_turn(self) -> StartupError:
        last = (self.note or "").partition(" ")[0]
        due = {"": "add", "added": "promote", "promoted": "retire"}.get(last)
        return StartupError(f"The next step is `axhub keys rotate {due}`.") if due else _edited()


def old_key_life(limits: Limits) -> timedelta:
    """From a promotion until nothing that is stored needs the old key."""
    longest = max(limits.pii_max_age_seconds + limits.approval_seconds, limits.turn_replay_seconds)
    return RESTART_ALLOWANCE + timedelta(seconds=longest)


def _name(key: str) -> str:
    return hashlib.sha256(bytes.fromhex(key)).hexdigest()[:8]


def _note(step: str, key: str, now: datetime) -> str:
    return f"{step} {_name(key)} {now:{_TIME}}"


def _edited() -> StartupError:
    return StartupError("The vault keys do not match the note of their rotation. Remove the note.")
