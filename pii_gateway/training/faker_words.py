"""Names, addresses and plain words from Faker's locales."""

from collections.abc import Callable
from importlib import import_module
from random import Random
from typing import Any

from faker import Faker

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
        for faker in self._fakers:
            faker.seed_instance(random.getrandbits(32))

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
