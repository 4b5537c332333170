"""Made-up people."""

from random import Random

_SURNAMES = "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남"
_FIRST_SYLLABLES = "민서지현준수예도하윤채승은재영성태혜다소"
_LAST_SYLLABLES = "준연우윤호원빈아은진훈희영현민경린율석혁"
# A conversation holds 10,000 values, and the look-ups after a result need room for theirs.
_ROWS_FOR_EACH_NAMESAKE = 100


def name(random: Random) -> str:
    surname, first = random.choice(_SURNAMES), random.choice(_FIRST_SYLLABLES)
    return surname + first + random.choice(_LAST_SYLLABLES.replace(first, ""))


def phone(random: Random) -> str:
    return f"010-{random.randint(2000, 9999)}-{random.randint(1000, 9999)}"


def email(random: Random) -> str:
    return f"user{random.randint(1000, 999_999)}@example.com"


def rrn(random: Random) -> str:
    number = random.randint
    born = f"{number(50, 99)}{number(1, 12):02}{number(1, 28):02}"
    digits = f"{born}{number(1, 2)}{number(0, 95):02}{number(0, 999):03}"
    weighted = sum(int(digit) * (2 + at % 8) for at, digit in enumerate(digits))
    return f"{born}-{digits[6:]}{(11 - weighted % 11) % 10}"


def rows(seed: int, count: int) -> list[dict[str, str]]:
    """No phone number stands twice, and only one name in a hundred does."""
    random = Random(seed)  # noqa: S311
    names: dict[str, None] = {}
    phones: dict[str, None] = {}
    namesakes = count // _ROWS_FOR_EACH_NAMESAKE
    while len(names) < count - namesakes:
        names[name(random)] = None
    while len(phones) < count:
        phones[phone(random)] = None
    everyone = [*names, *random.sample(list(names), namesakes)]
    return [{"name": one, "phone": number} for one, number in zip(everyone, phones, strict=True)]
