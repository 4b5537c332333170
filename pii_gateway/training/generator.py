"""Makes training text: from the grammar, and by putting new values into labelled text."""

import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from faker import Faker
from kiwipiepy import Kiwi

from pii_gateway.detection.names.cues import Cue
from pii_gateway.training.examples import MARK, Example
from pii_gateway.training.grammar import Coinage, Grammar, manual_sentences, read_rules
from pii_gateway.training.kiwi_words import dictionary_words

_LATIN = (
    "en_US en_GB en_IE en_IN en_NZ de_DE de_AT de_CH fr_FR fr_CH es_ES es_MX es_CO it_IT pt_BR "
    "pt_PT nl_NL nl_BE da_DK sv_SE no_NO fi_FI pl_PL cs_CZ sk_SK hu_HU hr_HR sl_SI ro_RO id_ID"
)
_ADDRESS_LOCALES = f"{_LATIN} en_AU en_CA en_PH vi_VN el_GR".split()
_NAME_LOCALES = (
    f"{_LATIN} tr_TR et_EE lt_LT lv_LV is_IS vi_VN en_KE en_NG en_PK en_TH uz_UZ zu_ZA sw "
    "ru_RU el_GR"
).split()


def _provided(topic: str, locale: str) -> Any:
    return import_module(f"faker.providers.{topic}.{locale}").Provider


def _lists(provider: Any, *openings: str) -> list[str]:
    tables = (getattr(provider, name) for name in dir(provider) if name.startswith(openings))
    words = {
        word for table in tables if isinstance(table, tuple | list | dict | set) for word in table
    }
    return sorted(word for word in words if isinstance(word, str) and "{" not in word and word)


class FakerWords:
    def __init__(self, random: Random) -> None:
        self._random = random
        people = [_provided("person", locale) for locale in _NAME_LOCALES]
        self._givens = [names for one in people if (names := _lists(one, "first_name"))]
        self._surnames = [names for one in people if (names := _lists(one, "last_name"))]
        self._fakers = [Faker(locale, use_weighting=False) for locale in _ADDRESS_LOCALES]
        self.reseed()

    def reseed(self) -> None:
        for faker in self._fakers:
            faker.seed_instance(self._random.getrandbits(32))

    def lists(self) -> dict[str, list[str]]:
        korea, lorem = _provided("address", "ko_KR"), _provided("lorem", "en_US")
        eastern = [_provided("person", locale) for locale in ("ja_JP", "zh_CN")]
        parts = {f"en_{part}": list(words) for part, words in lorem.parts_of_speech.items()}
        return parts | {
            "en_frequent": list(lorem.word_list),
            "en_job": _lists(_provided("job", "en_US"), "jobs"),
            "en_country": _lists(_provided("address", "en"), "countries"),
            "en_state": _lists(_provided("address", "en_US"), "states"),
            "en_colour": _lists(_provided("color", "en_US"), "safe_colors"),
            "any_given": [name for names in self._givens for name in names],
            "any_surname": [name for names in self._surnames for name in names],
            "eastern_given": [n for one in eastern for n in _lists(one, "first_romanized")],
            "eastern_surname": [n for one in eastern for n in _lists(one, "last_romanized")],
            "russian_given": _lists(_provided("person", "ru_RU"), "first_names"),
            "russian_surname": _lists(_provided("person", "ru_RU"), "last_names"),
            "usual_given": _lists(_provided("person", "ko_KR"), "first_names"),
            "city": _lists(korea, "cities"),
            "borough": _lists(korea, "boroughs"),
            "country": _lists(korea, "countries"),
            "job": _lists(_provided("job", "ko_KR"), "jobs"),
        }

    def makers(self) -> dict[str, Callable[[], str]]:
        english = self._fakers[0]
        return {
            "world_given": lambda: self._name(self._givens),
            "world_surname": lambda: self._name(self._surnames),
            "world_address": lambda: self._anywhere().address().strip(),
            "world_address_line": lambda: self._anywhere().address().strip().replace("\n", ", "),
            "world_street": lambda: self._anywhere().street_name().strip(),
            "world_street_address": lambda: self._anywhere().street_address().strip(),
            "world_city": lambda: self._anywhere().city().strip(),
            "world_postcode": lambda: self._anywhere().postcode(),
            "en_slogan": english.catch_phrase,
            "en_jargon": english.bs,
            "email": lambda: english.email(safe=False),
            "url": english.url,
            "uuid": lambda: str(english.uuid4()),
        }

    def _anywhere(self) -> Faker:
        return self._random.choice(self._fakers[: 2 if self._random.random() < 0.3 else None])

    def _name(self, locales: list[list[str]]) -> str:
        names = self._random.choice(locales[: 2 if self._random.random() < 0.3 else None])
        first, second = self._random.choice(names), self._random.choice(names)
        # Most of the world's names are in no list, so some are spliced from two.
        if self._random.random() < 0.25:
            first = first[: len(first) // 2 + 1] + second[len(second) // 2 :].lower()
        return first.strip()


# Each top rule, the cue that comes with it, and its share of the examples.
Topics = Sequence[tuple[str, Cue, int]]
_TOPICS: Topics = (
    ("desk", Cue.NONE, 18),
    ("talk", Cue.NONE, 14),
    ("everyday", Cue.NONE, 22),
    ("question", Cue.NONE, 7),
    ("forum", Cue.NONE, 18),
    ("document", Cue.NONE, 3),
    ("jumble", Cue.NONE, 11),
    ("leaf", Cue.NONE, 11),
    ("english", Cue.NONE, 19),
    ("speech", Cue.NONE, 8),
    ("shorthand", Cue.NONE, 11),
    ("attachment", Cue.NONE, 3),
    ("messenger", Cue.NONE, 4),
    ("paper", Cue.NONE, 10),
    ("news", Cue.NONE, 14),
    ("clinic", Cue.NONE, 5),
    ("name_answer", Cue.NAME, 8),
    ("address_answer", Cue.ADDRESS, 3),
    ("name_answer", Cue.NAME_OR_ADDRESS, 1),
    ("address_answer", Cue.NAME_OR_ADDRESS, 1),
    ("thing_answer", Cue.THING, 1),
)
_CORRECTED_TOPICS: Topics = (
    ("correction", Cue.NONE, 40),
    ("english", Cue.NONE, 14),
    ("everyday", Cue.NONE, 13),
    ("forum", Cue.NONE, 7),
    ("paper", Cue.NONE, 5),
    ("shorthand", Cue.NONE, 4),
    ("clinic", Cue.NONE, 7),
    ("attachment", Cue.NONE, 2),
    ("speech", Cue.NONE, 2),
    ("news", Cue.NONE, 4),
    ("name_answer", Cue.NAME, 5),
)
_GRAMMAR = Path(__file__).with_name("grammar")
_SOMEONE = re.compile(
    r"(?<![가-힣])(?:내 |그 )?(?:남자 ?친구|여자 ?친구|남친|여친|짝남|짝녀|썸남|썸녀|그녀|그 ?사람|"
    r"친구|걔|엄마|동생|남편|애인)(?:(이랑|랑|이|가|은|는|을|를|한테|에게|도|의|와|과))?(?= )"
)
_PARTICLES = {"이": "가", "은": "는", "을": "를", "이랑": "랑", "과": "와"}
_NAME_AND_PARTICLE = re.compile(r"⟦PERSON\|([가-힣 ]{2,})⟧(?:([이가은는을를과와])(?= ))?")
_AGREEING = dict(zip("이가은는을를과와", "이이은은을을과과", strict=True))
_LONG_TEXT = 150
# Sentences that people wrote are few, and teach most, so each is used with several casts.
_CASTS = 5
_GAP = re.compile(r"(?<![A-Za-z\d]) ")
_VALUE_OR_WORD = re.compile(r"⟦.*?⟧|\w+", re.DOTALL)
_PLAIN_TITLE = re.compile(r"[\w ,'()-]{2,50}")
_MARKUP = ("<b>{}</b>", "<i>{}</i>", "<td>{}</td>", "{}<br>", "<{}>", "**{}**", "[{}]", "'{}'")


class Generator:
    def __init__(self, kiwi: Kiwi, seed: int, diagnoses: Sequence[tuple[str, str]] = ()) -> None:
        self._random = Random(seed)  # noqa: S311  Repeatable on purpose.
        self._faker = faker = FakerWords(self._random)
        self.rules = read_rules(_GRAMMAR)
        self.rules |= faker.lists() | dictionary_words(kiwi)
        self.rules["en_manual"] = manual_sentences()
        for titles in diagnoses:
            for rule, title in zip(("diagnosis_ko", "diagnosis_en"), titles, strict=True):
                self.rules[rule] += [title] if _PLAIN_TITLE.fullmatch(title) else []
        makers = faker.makers()
        self.grammar = Grammar(self.rules, makers, self._random)
        makers |= Coinage(self.grammar, kiwi, self.rules, self._random).makers()

    def invent(self, count: int) -> Iterator[Example]:
        return self._invent(_TOPICS, count)

    def corrections(self, seed: int, count: int) -> Iterator[Example]:
        """Adds the rules of `corrections/`, and makes texts that dwell on them."""
        self._random.seed(f"corrections {seed}")
        self._faker.reseed()
        for name, lines in read_rules(_GRAMMAR / "corrections").items():
            self.rules[name] = [*self.rules.get(name, []), *lines]
        return self._invent(_CORRECTED_TOPICS, count)

    def _invent(self, topics: Topics, count: int) -> Iterator[Example]:
        weights = [weight for _, _, weight in topics]
        for rule, cue, _ in self._random.choices(topics, weights, k=count):
            # A user need not answer the question that was asked.
            if cue == Cue.NONE and rule != "leaf" and self._random.random() < 0.1:
                cue = self._random.choice(list(Cue)[1:])
            style = {"speech": self._transcribe, "shorthand": self._squeeze}.get(
                rule, self._roughen
            )
            yield Example(style(self.grammar.make(rule)), cue)

    def vary(self, examples: Sequence[Example]) -> Iterator[Example]:
        """Each example with fresh values, and the short ones also as they were."""
        for example in examples:
            marked = example.marked
            if len(marked) >= _LONG_TEXT:
                yield Example(self._with_new_values(marked))
                continue
            yield example
            if "⟦" not in marked:
                yield from map(Example, self._peopled(marked))
            casts = dict.fromkeys(self._with_new_values(marked) for _ in range(_CASTS))
            yield from (Example(cast) for cast in casts if cast != marked)

    def _with_new_values(self, marked: str) -> str:
        def person(match: re.Match[str]) -> str:
            is_usual = len(match[1]) == 3 and (
                len(marked) >= _LONG_TEXT or self._random.random() < 0.4
            )
            particle = f"^{_AGREEING[match[2]]}" if match[2] else ""
            return self.grammar.fill(("{K}" if is_usual else "{celebrity}") + particle)

        def address(match: re.Match[str]) -> str:
            fresh = match[1] == "ADDRESS" and self._random.random() < 0.7
            return self.grammar.make("A") if fresh else match[0]

        return MARK.sub(address, _NAME_AND_PARTICLE.sub(person, marked))

    def _peopled(self, plain: str) -> Iterator[str]:
        """Small talk that is about someone, or said to someone, by name."""
        if someone := _SOMEONE.search(plain):
            particle = _PARTICLES.get(someone[1], someone[1] or "")
            ending = f"^{_AGREEING[particle]}" if particle in _AGREEING else particle
            named = self.grammar.fill("{friend}" + ("^+랑" if ending == "랑" else ending))
            yield plain[: someone.start()] + named + plain[someone.end() :]
        elif self._random.random() < 0.3:
            yield self._roughen(self.grammar.make("said_to").replace("…", plain))

    def _roughen(self, marked: str) -> str:
        """Types the text as people do: spaces left out, one case throughout, a slip, markup."""
        luck, korean = self._random.random(), re.search("[가-힣]", marked)
        if luck > 0.96:
            return _VALUE_OR_WORD.sub(self._mark_up, marked)
        if korean and luck < 0.16:
            return self._without_spaces(marked, 1 if luck < 0.04 else 0.35)
        if korean and luck < 0.22:
            return re.sub(r"⟦.*?⟧|[가-힣]", self._slip, marked, flags=re.DOTALL)
        if not korean and luck < 0.1:
            return re.sub(r"⟦[a-z]+\|", lambda kind: kind[0].upper(), marked.lower())
        return marked.upper() if not korean and luck < 0.115 else marked

    def _without_spaces(self, marked: str, share: float) -> str:
        return _GAP.sub(lambda _: "" if self._random.random() < share else " ", marked)

    def _squeeze(self, marked: str) -> str:
        return self._without_spaces(marked, self._random.choice((1, 1, 0.8, 0.5, 0)))

    def _transcribe(self, marked: str) -> str:
        """Writes the text as it is heard: with hesitations, and without punctuation."""

        def gap(match: re.Match[str]) -> str:
            hesitates = match[0] == " " and self._random.random() < 0.06
            return self.grammar.fill(" {hesitation} ") if hesitates else match[0]

        return re.sub("⟦.*?⟧| ", gap, re.sub(r"(?<=[가-힣⟧])[.,?!]+(?= |$)", "", marked))

    def _mark_up(self, match: re.Match[str]) -> str:
        plain = self._random.random() > 0.25
        return match[0] if plain else self._random.choice(_MARKUP).format(match[0])

    def _slip(self, match: re.Match[str]) -> str:
        if len(match[0]) > 1 or self._random.random() > 0.06:
            return match[0]
        slipped = chr(ord(match[0]) + self._random.choice((-28, 28, 112, -112, 1, 4, 21)))
        return slipped if "가" <= slipped <= "힣" else match[0]
