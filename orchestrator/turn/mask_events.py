"""Gives a person the display mask of each token before the first event that holds it."""

from collections import deque
from collections.abc import Callable

from hub_core.tokens import TokenGrammar
from orchestrator.model.reply import MAX_CALLS
from orchestrator.turn import events
from pii_gateway.masking.service import own_masks
from pii_gateway.vault.entries import Entries

# Beyond this many values, a turn sends only the masks of the tokens that its own events hold.
_MOST_SENT_UNASKED = 32
_LONGEST_TOKEN = 80


class MaskEvents:
    def __init__(self, grammar: TokenGrammar, emit: Callable[[events.Event], None]) -> None:
        self._grammar = grammar
        self._emit = emit
        self._sent: set[str] = set()
        # The newest alone would not do, as calls that ran side by side each know their own values.
        self._large: deque[Entries] = deque(maxlen=2 * MAX_CALLS)
        self._streamed = ""

    def learn(self, held: Entries, shown: str = "") -> None:
        """`shown` is text that has been sent already."""
        if len(held) <= _MOST_SENT_UNASKED:
            self._send(held)
        else:
            self._large.append(held)
            self._send_for(shown)

    def emit(self, event: events.Event) -> None:
        if self._large and isinstance(event, events.Delta):
            # A token can be split across deltas.
            self._streamed = self._streamed[-_LONGEST_TOKEN:] + event.text
            self._send_for(self._streamed)
        elif self._large:
            self._send_for(event.model_dump_json())
        self._emit(event)

    def _send_for(self, text: str) -> None:
        tokens = [token for token in self._grammar.find(text) if token not in self._sent]
        self._send({t: held[t] for held in self._large for t in tokens if t in held})

    def _send(self, held: Entries) -> None:
        if unsent := {token: entry for token, entry in held.items() if token not in self._sent}:
            self._sent.update(unsent)
            self._emit(events.Masks(own_masks(unsent)))
