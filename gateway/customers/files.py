"""Which RRNs stand in the attached files that a call's confirmed values came from."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from hub_core.tokens import Kind, token_pattern
from pii_gateway.vault.entries import Entries
from pii_gateway.vault.keys import CustomerReferences

_WHOLE = re.compile("[0-9]{13}")
_RRN_TOKEN = re.compile(token_pattern(Kind.RRN) + "(?![a-z0-9])")


@dataclass(frozen=True)
class FileRrns:
    """The RRNs of one file that has any, as references."""

    whole: frozenset[str]
    unlike: frozenset[str] | None
    """If some are partly hidden: the customers whose digits differ from each of those."""

    def lacks(self, subject: str) -> bool:
        return subject not in self.whole and (self.unlike is None or subject in self.unlike)


def files_of(
    tokens: Collection[str], texts: Iterable[str], held: Entries, references: CustomerReferences
) -> list[list[FileRrns]]:
    """For each token that stands only in files with an RRN, those files."""
    sources: dict[str, list[FileRrns]] = {}
    unnamed: set[str] = set()
    for text in texts:
        here, found = {token for token in tokens if token in text}, set(_RRN_TOKEN.findall(text))
        own = {held[t].value for t in found if t in held and re.search("[0-9]", held[t].value)}
        if own:
            file = _file_of(own, held, references)
            for token in here:
                sources.setdefault(token, []).append(file)
        # A file whose values have expired says nothing either way.
        elif all(token in held for token in found):
            unnamed |= here
    return [files for token, files in sources.items() if token not in unnamed]


def _file_of(rrns: set[str], held: Entries, references: CustomerReferences) -> FileRrns:
    whole = set(filter(_WHOLE.fullmatch, rrns))
    unlike = None
    if hidden := rrns - whole:
        everyone = (held[token].value for token in held if _RRN_TOKEN.fullmatch(token))
        unlike = frozenset(
            references.of(rrn)
            for rrn in filter(_WHOLE.fullmatch, everyone)
            if all(_differs(one, rrn) for one in hidden)
        )
    return FileRrns(frozenset(map(references.of, whole)), unlike)


def _differs(partly_hidden: str, rrn: str) -> bool:
    pairs = zip(partly_hidden, rrn, strict=False)
    return any(shown.isdigit() and shown != digit for shown, digit in pairs)
