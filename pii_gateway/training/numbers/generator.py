"""Makes up marked texts for the number model, from the rules in `grammar/`."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from random import Random

from pii_gateway.detection.dates import this_year
from pii_gateway.detection.folding import BLANK
from pii_gateway.detection.shapes import has_card_check_digit
from pii_gateway.training.grammar import Grammar, read_rules

MARK = re.compile(r"⟦([A-Z_]+)\|(.*?)⟧", re.DOTALL)
_FIELDS = {
    "rrn": 4, "back": 3, "front": 1, "phone": 7, "card": 3, "account": 7, "passport": 2,
    "licence": 2, "birth": 7, "password": 6, "code": 4, "api_key": 0.5,
    "reference": 11, "amount": 8, "time": 8, "measure": 1,
}  # fmt: skip
_RULES = {
    "statement": 20, "english": 5, "machine": 6, "exchange": 10, "anywhere": 17, "document": 5,
    "birth_situation": 7, "date_situation": 7, "code_situation": 6, "no_code_situation": 3,
    "part_situation": 4, "mixed_situation": 6, "clinical": 2, "table": 2, "call": 3, "lesson": 7,
}  # fmt: skip
_LOOSE = ("statement", "statement", "birth_situation", "date_situation", "anywhere", "document")
# The least and the most years ago.
_AGES = {
    "adult": (19, 90), "child": (0, 18), "pupil": (4, 18), "schoolchild": (5, 18),
    "anyone": (0, 85), "recent": (0, 2), "past": (0, 35), "future": (-40, -1),
}  # fmt: skip
_DATE_RULES = (
    *("date", "partial", "sloppy", "6", "8", "iso", "dotted", "korean", "short", "century"),
    *("spaced", "loose", "loose_short", "month_day", "year"),
)
_MONTHS = "January February March April May June July August September October November December"
_SAID = str.maketrans("0123456789", "공일이삼사오육칠팔구")
_SPEAKERS = (
    ("상담원: ", "고객: "),
    ("[0#:1#] 상담사: ", "[0#:2#] 고객: "),
    ("A: ", "B: "),
    ("화자 1 0#:3#\n", "화자 2 0#:4#\n"),
    ("[설계사] [오후 §:1#] ", "[정다온] [오후 §:2#] "),
    ("00:0#:1# ", "00:0#:2# "),
)


class Generator:
    def __init__(self, real: Sequence[str], seed: int) -> None:
        """`real` are sentences with no number in them, to stand around the made-up ones."""
        self._random = random = Random(seed)  # noqa: S311  Repeatable on purpose.
        self._field, self._day = "phone", date.min
        makers: dict[str, Callable[[], str]] = {
            **{sign: partial(str, text) for sign, text in _SIGNS.items()},
            **{name: partial(self._of_field, f"_{name}") for name in ("label", "en", "key")},
            **{name: partial(self._pair, name) for name in _PAIRS},
            **{f"{a}_{rule}": partial(self._date, a, rule) for a in _AGES for rule in _DATE_RULES},
            **{name: partial(self._of_day, write) for name, write in _OF_A_DAY.items()},
            "value": partial(self._of_field, ""),
            "other_label": lambda: self._make(f"{self._any_field()}_label"),
            "anyone_singles": lambda: " ".join(self._make("anyone_6")),
            "real": lambda: random.choice(real)[: random.randint(8, 50)],
            "Word": lambda: self._make("word").title(),
            "said_2": lambda: self._fill("##").translate(_SAID),
            "said_4": lambda: self._fill("####").translate(_SAID),
            "luhn": self._luhn,
            "luhn_commas": lambda: ",".join(re.findall("....", self._luhn())),
            "same_references": self._same_references,
            "table": self._table,
            "call": self._call,
        }
        grammar = Grammar(read_rules(Path(__file__).with_name("grammar")), makers, random)
        self._make, self._fill = grammar.make, grammar.fill

    def invent(self, count: int) -> Iterator[tuple[str, str]]:
        """Cues and marked texts."""
        for rule in self._random.choices(list(_RULES), list(_RULES.values()), k=count):
            self._field = self._any_field()
            cue, _, text = self._make(rule).rpartition(" ⇒ ")
            is_loose = not cue and rule not in ("table", "call", "machine", "lesson")
            yield MARK.sub(r"\2", cue), self._roughened(text) if is_loose else text

    def _roughened(self, text: str) -> str:
        """Among other sentences, after a question about something else, or without spaces."""
        draw = self._random.random()
        if draw < 0.3:
            text = self._make("lead_in") + text
        if 0.15 < draw < 0.45:
            text += self._make("follow_on")
        elif 0.45 < draw < 0.6:
            self._field = self._any_field()
            other = self._make(self._random.choice(_LOOSE)).rpartition(" ⇒ ")[2]
            text = self._fill("<. |\n|, | / >").join(self._random.sample([text, other], 2))
        if self._random.random() < 0.15:
            text = re.sub(r"(?<=[가-힣]) (?![^⟦]*⟧)| (?=[가-힣])(?![^⟦]*⟧)", "", text)
        return text

    def _any_field(self) -> str:
        return self._random.choices(list(_FIELDS), list(_FIELDS.values()))[0]

    def _of_field(self, ending: str) -> str:
        return self._make(self._field + ending)

    def _pair(self, rule: str) -> str:
        self._field = self._any_field()
        return self._make(f"{rule}_frame")

    def _date(self, age: str, rule: str) -> str:
        year = this_year() - self._random.randint(*_AGES[age])
        self._day = date(year, 1, 1) + timedelta(self._random.randrange(365))
        return self._make(rule)

    def _of_day(self, write: Callable[[date], object]) -> str:
        return str(write(self._day))

    def _luhn(self) -> str:
        opening = self._fill("<4|5|9|3>##############")
        return next(filter(has_card_check_digit, (opening + last for last in "0123456789")))

    def _same_references(self) -> str:
        opening, rest = self._fill("<2|3|4|5>#0"), "#" * self._random.randint(7, 10)
        return self._fill(f"{opening}{rest}<, |와 |,| 및 >{opening}{rest}<|, {opening}{rest}>")

    def _table(self) -> str:
        fields = [self._any_field() for _ in range(self._random.randint(1, 3))]
        fields += self._random.sample(["name", "note"], self._random.randint(1, 2))
        self._random.shuffle(fields)
        naming = self._random.choice(["label", "label", "label", "en", "key"])
        rows = [[f"{field}_{naming}" for field in fields], *[fields] * self._random.randint(1, 2)]
        mark = self._random.choice(["\t", "\t", ",", " | ", "   "])
        cells = ([self._make(rule).replace("\n", " ") for rule in row] for row in rows)
        return "\n".join(mark.join(cell.replace(mark, " ") for cell in row) for row in cells)

    def _call(self) -> str:
        turns = [(0, self._make("small_talk"))] * self._random.randint(0, 1)
        for _ in range(self._random.randint(1, 2)):
            self._field = self._any_field()
            turns += [(0, self._make("question")), *self._answer()]
        heads = self._random.choice(_SPEAKERS)
        return "\n".join(self._fill(heads[who]) + said for who, said in turns)

    def _answer(self) -> Iterator[tuple[int, str]]:
        """The caller's turns and the agent's, while one value is given."""
        marked = MARK.fullmatch(value := self._make("value"))
        kind, typed = marked.groups() if marked else ("", value)
        groups = re.findall(r"\d{1,4}" if typed.isdigit() else r"\d+", typed)
        if len(groups) < 2 or re.search(r"[^-\d ]", typed) or self._random.random() < 0.25:
            yield 1, self._make("reply")
            return
        if self._random.random() < 0.4:
            groups = [group.translate(_SAID) for group in groups]
        mark = (f"⟦{kind}|{{}}⟧" if kind else "{}").format
        if self._random.random() < 0.4:
            said = "".join(self._fill(f"{group} <|{{pause}} >") for group in groups[:-1])
            yield 1, mark(said + groups[-1]) + self._fill("<이요|요| 입니다|>")
            return
        for group in groups:
            yield 1, mark(group) + self._fill("<||에|이요|요| 하고>")
            if self._random.random() < 0.8:
                is_read_back = self._random.random() < 0.3
                yield 0, f"네 {mark(group)}" if is_read_back else self._make("ack")


def _in_words(number: int) -> str:
    """As 천구백구십 for 1990."""
    places = zip(f"{number:04}", ("천", "백", "십", ""), strict=True)
    said = (("" if d == "1" and p else d.translate(_SAID)) + p for d, p in places if d != "0")
    return "".join(said) or "공공"


_PAIRS = ("pair", "en_pair", "json_pair", "query_pair")
_SIGNS = {"bar": "|", "hash": "#", "open": "{", "close": "}", "token": BLANK * 14}
_OF_A_DAY: dict[str, Callable[[date], object]] = {
    "Y": lambda day: day.year,
    "y": lambda day: f"{day:%y}",
    "M": lambda day: f"{day:%m}",
    "m": lambda day: day.month,
    "D": lambda day: f"{day:%d}",
    "d": lambda day: day.day,
    "month": lambda day: _MONTHS.split()[day.month - 1],
    "mon": lambda day: _MONTHS.split()[day.month - 1][:3],
    "Y_said": lambda day: _in_words(day.year),
    "y_said": lambda day: _in_words(day.year % 100),
    "m_said": lambda day: _in_words(day.month),
    "d_said": lambda day: _in_words(day.day),
}
