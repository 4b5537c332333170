"""Reads a fuzzer's bytes as a series of choices. Once they run out, each choice is the first."""


class Choices:
    def __init__(self, data):
        self._bytes = iter(data)

    def below(self, limit):
        return next(self._bytes, 0) % limit

    def pick(self, options):
        return options[self.below(len(options))]

    def text(self, words, most=24):
        """Mostly these words, and now and then any character at all."""
        return "".join(
            self.pick(words) if self.below(8) < 7 else self._character()
            for _ in range(self.below(most))
        )

    def split(self, whole):
        pieces = []
        while whole:
            size = self.pick([len(whole), 1, 1, 2, 3, 5, 8, 21, 55])
            pieces.append(whole[:size])
            whole = whole[size:]
        return pieces

    def _character(self):
        point = self.pick([0, 0, 0, 1]) << 16 | self.below(256) << 8 | self.below(256)
        return chr(point) if not 0xD800 <= point <= 0xDFFF else "?"
