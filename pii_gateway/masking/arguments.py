"""The restoring rules: which tokens in a tool call may become values again."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hub_core.masked import Masked, MaskedJson, Problem
from hub_core.tokens import (
    HEALTH_KINDS,
    KIND_PATTERN,
    SUFFIX_LENGTH,
    SUFFIX_PATTERN,
    Kind,
    TokenGrammar,
    kind_of,
)
from hub_core.wire import JsonObject
from pii_gateway.detection.folding import fold_characters
from pii_gateway.detection.known import appears_in
from pii_gateway.detection.values import canonical, is_plausible
from pii_gateway.masking.documents import Field, Leaf, leaves, rewrite
from pii_gateway.masking.masker import DROPPED, ConversationMasker
from pii_gateway.masking.shown_masks import ShownMasks
from pii_gateway.vault.entries import Entry, Origin

_NO_MASKS = ShownMasks((), {})
_REWORD = (
    " This field may not carry a condition, a treatment or a hospital. Tell the user so, and offer "
    'a wording that names none, such as "문의하신 건".'
)
_WORD = re.compile(rf"(?<![a-z0-9]){SUFFIX_PATTERN}(?![a-z0-9])")
_BOLD = re.compile(r"(?<![\w*])\*\*([^\s*][^*\n]{0,200}(?<!\s))\*\*(?!\*)")
_TIMES = re.compile(r"(?<=[가-힣])\*(?=\d)")
_FILE_OR_MAILBOX = re.compile(r"_[a-z]+(?=\.(?:jpe?g|png|pdf|hwpx?|xlsx?|docx?)|@\w)")


class Leftovers:
    def __init__(self, grammar: TokenGrammar, held: Container[str]) -> None:
        self._grammar = grammar
        self._held = held

    def has_placeholder(self, text: str) -> bool:
        """`[REMOVED]` and its like, or a display mask."""
        names = "|".join(("REMOVED", "HIDDEN", "REDACTED", "UNREADABLE"))
        kinds = "|".join(self._grammar.kinds)
        # Stars that were typed as stars: folding would also make one of a bullet or of ×.
        text = _TIMES.sub(" x ", text.replace("＊", "*"))
        if text.count("**") % 2 == 0:
            text = _BOLD.sub(r"\1 ", text)
        plain = _plain(_NO_MASKS.to_tokens_or_unknown(text))
        return re.search(rf"(?:\[|%5B) ?(?:(?i:{names})|{kinds}) ?(?:]|%5D)", plain) is not None

    def has_broken_token(self, text: str, *, is_code: bool = False) -> bool:
        """Something like a token that is none, so nothing would restore it.

        In a code that fits a pinned pattern, `CARD_PAYMENTS` is a word.
        """
        plain = _plain(self._grammar.regex.sub(" ", text))
        if any(map(self._is_held_suffix, _WORD.findall(plain.lower()))):
            return True
        if "_" not in plain:
            return False
        kinds = "|".join(self._grammar.kinds)
        forms = [
            # A token that was miscopied.
            rf"(?:{kinds})_(?=[A-Za-z\d]{{0,11}}[a-z])[A-Za-z\d]{{4}}",
            # A token in another case. A digit before a letter tells it from `phone_number2`.
            rf"(?i:(?:{kinds})_(?=[a-z\d]{{0,7}}\d[a-z])[a-z\d]{{7,9}}(?![a-z\d]))",
            # A token of a kind that this hub does not have. A digit tells it from `PDF_download`.
            rf"(?<![A-Z_]){KIND_PATTERN}(?<=[A-Z]{{2}})_(?=\d*[a-z])(?=[a-z]*\d|(?<=NAME_))"
            rf"{SUFFIX_PATTERN}(?![a-z\d])",
        ]
        if not is_code:
            forms.append(rf"(?<![A-Z])(?:{kinds})_[A-Z\d]{{{SUFFIX_LENGTH}}}(?![A-Z\d_])")
        return re.search("|".join(forms), _FILE_OR_MAILBOX.sub(" ", plain)) is not None

    def _is_held_suffix(self, word: str) -> bool:
        return any(f"{kind}_{word}" in self._held for kind in self._grammar.kinds)


def _plain(text: str) -> str:
    """The folded text, without the backslashes that Markdown puts before brackets and
    underscores."""
    return fold_characters(text).text.replace("\\", "")


@dataclass(frozen=True)
class Arguments:
    sent: JsonObject = field(repr=False)
    """For the tool. A model's prose stands here as it was written, so this is never recorded."""
    recorded: MaskedJson
    refusal: Problem | None = None
    tokens: tuple[str, ...] = ()
    as_typed: tuple[str, ...] = ()
    false_alarms: frozenset[str] = frozenset()
    """The tokens that go only where a code belongs, and so name no customer."""
    from_document: tuple[str, ...] = ()
    """The tokens whose values came from a document, and which the person has confirmed."""
    caught_a_miss: bool = False
    """The model passed on a value that the caller typed and the detector had missed."""


def from_caller(masker: ConversationMasker, arguments: JsonObject, schema: Field) -> Arguments:
    """A direct call: the caller typed all of it."""
    inspection = _Inspection(masker, arguments, schema)
    admitted = rewrite(arguments, schema, inspection.admit_typed)
    masked = masker.document(admitted, schema, Origin.USER, Origin.USER)
    places = list(leaves(masked, schema))
    inspection.refuse_dropped(places)
    return inspection.conclude(masked, masked, places)


def from_model(
    masker: ConversationMasker, arguments: JsonObject, schema: Field, typed: Sequence[Masked]
) -> Arguments:
    """`typed` is what the caller has written in this conversation, as the model saw it."""
    inspection = _Inspection(masker, arguments, schema)
    sent = rewrite(arguments, schema, lambda leaf: inspection.admit_literal(leaf, typed))
    recorded = masker.document(sent, schema, Origin.TEXT, Origin.TEXT)
    return inspection.conclude(sent, recorded, leaves(sent, schema))


def _not_confirmed(tokens: tuple[str, ...]) -> Problem:
    message = (
        f"No tool may use a value from an attached file until the user confirms it: "
        f"{', '.join(tokens)}. Ask the user to check and confirm each with a click on the chat "
        "page, or else to type it. When they say that they have, make the same call again."
    )
    return Problem(code="TOKEN_UNTRUSTED_ORIGIN", message=Masked(message), unconfirmed=tokens)


class _Inspection:
    def __init__(self, masker: ConversationMasker, written: JsonObject, schema: Field) -> None:
        self._masker, self._grammar, self._held = masker, masker.grammar, masker.held
        self._refusals: list[Problem] = []
        self._tokens: dict[str, None] = {}
        self._as_typed: list[str] = []
        self._unconfirmed: dict[str, None] = {}
        self._caught_a_miss = False
        self._granted: set[str] = set()
        self._leftovers = Leftovers(masker.grammar, masker.held)
        for leaf in leaves(written, schema):
            self._refuse_leftover(leaf)

    def admit_typed(self, leaf: Leaf) -> Any:
        text = str(leaf.value).strip()
        if not leaf.field.kinds:
            return leaf.value
        if not text or self._grammar.is_token(text):
            return text
        if kind := self._masker.literal_kind(leaf):
            return self._masker.value(kind, text, Origin.USER)
        wanted = " or ".join(leaf.field.kinds)
        hint = " Write an account with its bank's hyphens." * (Kind.ACCOUNT in leaf.field.kinds)
        self._refuse(
            "TOKEN_WRONG_KIND",
            f"`{leaf.path}` takes one whole {wanted} value and nothing else, and this is not one. "
            f"Correct it and call again.{hint}",
        )
        return self._masker.misfit(text, Origin.USER)

    def refuse_dropped(self, places: Iterable[Leaf]) -> None:
        """The scan has taken a secret out, and what is left is not what the caller meant."""
        for leaf in places:
            if DROPPED in str(leaf.value) and not leaf.field.is_constant(leaf.value):
                self._refuse(
                    "SECRET_IN_ARGUMENTS",
                    f"`{leaf.path}` holds something like a password or a one-time code, which is "
                    "never passed on. Leave it out and call again.",
                )

    def admit_literal(self, leaf: Leaf, typed: Sequence[Masked]) -> Any:
        if not leaf.field.kinds:
            return leaf.value
        text = str(leaf.value).strip()
        if not text or self._grammar.is_token(text):
            return text
        if kind := self._masker.literal_kind(leaf):
            value = canonical(kind, text)
            if token := self._given_token(kind, value):
                return token
            if any(appears_in(kind, value, message) for message in typed):
                self._caught_a_miss = True
                return self._masker.value(kind, text, Origin.USER)
        wanted = kind or leaf.field.kinds[0]
        self._refuse(
            "VALUE_NOT_FROM_USER",
            f"`{leaf.path}` takes exactly one {wanted} token, and this is not one that the user "
            f"gave. Use a token from the conversation, or ask the user for the {wanted} value.",
        )
        return DROPPED if kind else self._masker.misfit(text, Origin.TEXT)

    def conclude(self, sent: JsonObject, recorded: MaskedJson, places: Iterable[Leaf]) -> Arguments:
        """`places` are the leaves of `sent`."""
        for leaf in places:
            for token in self._grammar.find(str(leaf.value)):
                self._inspect(token, leaf)
        for token in self._granted.intersection(self._as_typed):
            # A grant releases one spelling of each token.
            self._refuse(
                "FIELD_NOT_GRANTED", f"{token} cannot be both personal data and a code in one call."
            )
        if self._unconfirmed:
            # This comes last, so that nobody is asked to confirm values for a call that must fail.
            self._refusals.append(_not_confirmed(tuple(self._unconfirmed)))
        return Arguments(
            from_document=tuple(t for t in self._tokens if self._held[t].is_confirmed),
            false_alarms=frozenset(self._tokens.keys() - self._granted),
            sent=sent,
            recorded=recorded,
            refusal=next(iter(self._refusals), None),
            tokens=tuple(self._tokens),
            as_typed=tuple(self._as_typed),
            caught_a_miss=self._caught_a_miss,
        )

    def _refuse_leftover(self, leaf: Leaf) -> None:
        text = leaf.value
        if not isinstance(text, str) or leaf.field.is_constant(text):
            return
        if self._leftovers.has_placeholder(text):
            self._refuse(
                "PLACEHOLDER_IN_ARGUMENTS",
                f"`{leaf.path}` holds a placeholder or a masked value, which would be sent as it "
                "stands. Leave it out, or use the whole value or its token.",
            )
        elif self._leftovers.has_broken_token(text, is_code=leaf.field.pins(text)):
            self._refuse(
                "PLACEHOLDER_IN_ARGUMENTS",
                f"`{leaf.path}` holds something like a token that is not one, which would be sent "
                "as it stands. Copy the token exactly, or leave it out.",
            )

    def _given_token(self, kind: str, value: str) -> str | None:
        """The token of a value that the caller typed or confirmed, even if the history no longer
        spells it out."""
        entry = self._held.get(self._masker.token_of(kind, value))
        return entry.token if entry and entry.is_from_caller and entry.value == value else None

    def _inspect(self, token: str, leaf: Leaf) -> None:
        entry, kind = self._held.get(token), kind_of(token)
        allowed = sorted({*leaf.field.kinds, *leaf.field.embeds})
        advice = _REWORD if kind in HEALTH_KINDS and not leaf.field.kinds else ""
        if entry is None:
            # Expired, miscopied and foreign tokens read alike, so none reveals that it exists.
            self._refuse(
                "TOKEN_EXPIRED",
                f"{token} has expired or is not from this conversation. "
                "If a look-up gave it, repeat that look-up. If the user typed it, or what the "
                "look-up needs has expired too, ask them to type again what they first typed. "
                "If a file gave it, ask them to attach that again.",
            )
        elif not allowed and not self._fits_as_false_alarm(entry, leaf):
            self._refuse(
                "FIELD_NOT_GRANTED",
                f"`{leaf.path}` may not receive personal data, and holds a value that reads as "
                f"{kind} ({token}). Call again without it there.{advice}",
            )
        elif allowed and kind not in allowed:
            self._refuse(
                "TOKEN_WRONG_KIND",
                f"`{leaf.path}` may hold {' or '.join(allowed)}, but {token} is {kind}. "
                f"Leave it out, or ask the user for the right value.{advice}",
            )
        elif kind in leaf.field.embeds and not is_plausible(kind, entry.value):
            # Without this check, any text could be sent under a mask that hides it from the
            # approver.
            self._refuse("TOKEN_WRONG_KIND", f"{token} does not hold a usable {kind} value.")
        elif "*" in entry.value or self._leftovers.has_placeholder(entry.value):
            self._refuse(
                "PLACEHOLDER_IN_ARGUMENTS",
                f"{token} stands for a value that is partly hidden. "
                f"Ask the user for the whole {kind} value.",
            )
        elif entry.is_unconfirmed:
            self._unconfirmed[token] = None
        elif not entry.is_restorable:
            self._refuse(
                "TOKEN_UNTRUSTED_ORIGIN",
                f"{token} came only from free text, such as a memo, so no tool may use it. "
                f"Ask the user to type the {kind} value themselves.",
            )
        else:
            self._tokens[token] = None
            if allowed:
                self._granted.add(token)

    def _fits_as_false_alarm(self, entry: Entry, leaf: Leaf) -> bool:
        """A contract number, say, that was masked only because of its shape."""
        if entry.is_unconfirmed:
            entry = entry.confirmed()  # Whether confirming it would help.
        if entry.typed_guess is None or len(self._grammar.find(str(leaf.value))) > 1:
            return False

        def fits(spelling: str) -> bool:
            return leaf.field.pins(str(leaf.value).replace(entry.token, spelling))

        if fits(entry.typed_guess):
            if entry.typed_guess != entry.value:
                self._as_typed.append(entry.token)
            return True
        # Hyphens show that an RRN or a phone number is no code, so those are not tried without
        # them.
        return entry.kind not in (Kind.RRN, Kind.PHONE) and fits(entry.value)

    def _refuse(self, code: str, message: str) -> None:
        """`message` may quote only tokens, kinds and the paths that the schema declares."""
        self._refusals.append(Problem(code=code, message=Masked(message)))
