"""Reads chat streams, and looks for leaks."""

import json
import re
import unicodedata


class Events(list):
    """The (name, data) pairs of one turn."""

    @classmethod
    def parse(cls, response):
        assert response.status_code == 200, response.text
        return cls.of(response.text)

    @classmethod
    def of(cls, text):
        frames = re.findall(r"^(?:id: (.+)\n)?event: (.+)\ndata: (.+)$", text, re.MULTILINE)
        events = cls((name, json.loads(data)) for _, name, data in frames)
        events.ids = [event_id for event_id, _, _ in frames]
        return events

    def all(self, wanted):
        return [data for name, data in self if name == wanted]

    def one(self, wanted):
        [data] = self.all(wanted)
        return data

    @property
    def names(self):
        return [name for name, _ in self]

    @property
    def text(self):
        return "".join(delta["text"] for delta in self.all("delta"))

    @property
    def conversation(self):
        return self.one("start")["conversationId"]


async def read_events(response, count=None, until=None):
    """From an open stream: that many, up to the one of that name, or all."""
    text = ""
    async for line in response.aiter_lines():
        text += line + "\n"
        if line.startswith("data: "):
            events = Events.of(text)
            if len(events) == count or events.names[-1] == until:
                break
    return Events.of(text)


def leaks(place, *values):
    """Those of the values that the place holds, whatever their separators or escapes."""
    if isinstance(place, bytes):
        place = place.decode(errors="replace")
    text = place if isinstance(place, str) else json.dumps(place, ensure_ascii=False, default=str)
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)

    def bare(words):
        return re.sub(r"[-. ]", "", unicodedata.normalize("NFKC", words))

    text = bare(text)
    return [value for value in values if bare(value) in text]
