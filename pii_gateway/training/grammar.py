"""Expands the rules in `grammar/*.txt` into marked text. `grammar/README.md` has the notation."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

from kiwipiepy import Kiwi

from pii_gateway.detection.folding import BLANK

_HEADING = re.compile(r"\[(\w+)( words)?\]")
_WEIGHT = re.compile(r"(\d+)\* ")
_CHOICE = re.compile(r"<([^<>]*)>")
_REFERENCE = re.compile(r"\{(\w+)\}")
_DIGIT = re.compile("[#§]")
_PARTICLE = re.compile(r"([^⟧]?)(⟧?)\^([이은을과아으+])")
_AFTER_VOWEL = {"이": "가", "은": "는", "을": "를", "과": "와", "아": "야", "으": "", "+": ""}
_RIEUL = 8


def read_rules(folder: Path) -> dict[str, list[str]]:
    rules: dict[str, list[str]] = defaultdict(list)
    for path in sorted(folder.glob("*.txt")):
        name, is_list = "", False
        for line in path.read_text("utf-8").splitlines():
            if not line or line.startswith("//"):
                continue
            if heading := _HEADING.fullmatch(line):
                name, is_list = heading[1], bool(heading[2])
            elif is_list:
                rules[name] += [word.replace("+", " ") for word in line.split()]
            elif weight := _WEIGHT.match(line):
                rules[name] += [line[weight.end() :]] * int(weight[1])
            else:
                rules[name].append(line)
    return dict(rules)


def agree(text: str) -> str:
    """Gives each `^` particle the form that the syllable before it calls for."""

    def particle(match: re.Match[str]) -> str:
        last, mark, form = match.groups()
        coda = (ord(last) - ord("가")) % 28 if "가" <= last <= "힣" else last in "013678lmng"
        closed = coda and not (form == "으" and coda == _RIEUL)
        return last + mark + (form.replace("+", "이") if closed else _AFTER_VOWEL[form])

    # One at a time from the left, since a particle may follow another.
    while (agreed := _PARTICLE.sub(particle, text, count=1)) != text:
        text = agreed
    return text


class Grammar:
    def __init__(
        self,
        rules: Mapping[str, list[str]],
        makers: Mapping[str, Callable[[], str]],
        random: Random,
    ) -> None:
        self._rules, self._makers, self._random = rules, makers, random

    def make(self, rule: str) -> str:
        return self.fill(f"{{{rule}}}")

    def fill(self, template: str) -> str:
        return agree(self._expand(template).replace("\\n", "\n").replace("\\t", "\t"))

    def _expand(self, template: str) -> str:
        while "<" in template and _CHOICE.search(template):
            template = _CHOICE.sub(self._choose, template)
        return _REFERENCE.sub(self._follow, _DIGIT.sub(self._digit, template))

    def _choose(self, choice: re.Match[str]) -> str:
        # A bar that follows a mark's kind is part of the mark.
        return self._random.choice(re.split(r"(?<!⟦PERSON)(?<!⟦ADDRESS)(?<!⟦EITHER)\|", choice[1]))

    def _digit(self, sign: re.Match[str]) -> str:
        return str(self._random.randint(sign[0] == "§", 9))

    def _follow(self, reference: re.Match[str]) -> str:
        if maker := self._makers.get(reference[1]):
            return maker()
        return self._expand(self._random.choice(self._rules[reference[1]]))


_MANUAL_SENTENCE = re.compile(r"(?<=\. )[A-Z][a-z\d ,;:()_’-]{20,140}\.")


def manual_sentences() -> list[str]:
    """Real English with no name in it: sentences of Python's own help that have one capital."""
    text = " ".join(re.sub('[*"“”]', "", " ".join(topics.values())).split())
    return sorted(set(_MANUAL_SENTENCE.findall(text)))


def read_aloud(text: str) -> str:
    """Numbers in Sino-Korean words, as a transcriber may write them: 12-3 is 십이 다시 삼."""

    def words(number: re.Match[str]) -> str:
        places = zip(number[0][::-1], ("", "십", "백", "천"), strict=False)
        parts = [
            ("" if digit == "1" and place else "영일이삼사오육칠팔구"[int(digit)]) + place
            for digit, place in places
            if digit != "0"
        ]
        return "".join(reversed(parts))

    return re.sub(r"\d{1,4}", words, re.sub(r"[,()\[\]]", "", text).replace("-", " 다시 "))


class Coinage:
    def __init__(
        self, grammar: Grammar, kiwi: Kiwi, rules: Mapping[str, list[str]], random: Random
    ) -> None:
        self._make, self._kiwi, self._random = grammar.make, kiwi, random
        self._nouns = frozenset(rules["common_noun"] + rules["adverb"])
        self._givens = frozenset(rules["listed_given"] + rules["modern_given"])

    def makers(self) -> dict[str, Callable[[], str]]:
        make = self._make
        return {
            "token": lambda: BLANK * self._random.randint(12, 18),
            "place_stem": lambda: make(self._random.choice(("listed_dong", "listed_town")))[:-1],
            "foreign_word": lambda: self._random.choice(make("listed_foreigner").split()),
            "foreign_joined": lambda: make("listed_foreigner").replace(" ", ""),
            "loanword": lambda: make("foreign_word")[:2] + make("foreign_word")[-2:],
            "clipped_borrowing": lambda: make("loanword")[: self._random.randint(2, 3)],
            "mixed_given": lambda: make("listed_given")[0] + make("listed_given")[1],
            "coined_given": lambda: self._no_noun("any_two_syllables"),
            "coined_short_name": lambda: self._no_noun("two_syllable_name"),
            "compound": self._compound,
            "clipped": lambda: make("term")[0] + make("term")[-1] + make("term")[0],
            "spaced_noun": lambda: " ".join(make("heading_word")),
            "wide_heading": lambda: (" " * self._random.randint(2, 4)).join(make("frequent_noun")),
            "verb_final": lambda: self._conjugated("final_ending", "EF"),
            "verb_joining": lambda: self._conjugated("joining_ending", "EC"),
            "verb_modifying": lambda: self._conjugated("modifying_ending", "ETM"),
            "en_title": lambda: make("en_word").title(),
            "en_any_title": lambda: make("en_any").title(),
            "en_small_title": lambda: make("en_small").title(),
            "en_upper": lambda: make("en_word").upper(),
            "en_unlisted": self._spliced,
            "latin_lower": lambda: make("latin_full").lower(),
            "latin_upper": lambda: make("latin_full").upper(),
            "roman_lower": lambda: make("roman_given").lower(),
            "any_hanja": lambda: chr(self._random.randint(0x4E00, 0x9FA5)),
            "medical_word": lambda: self._random.choice(make("diagnosis_en").split()).lower(),
            "medical_title": lambda: make("medical_word").capitalize(),
            "spoken_address": lambda: read_aloud(make("address")),
            "spoken_house": lambda: read_aloud(make("house")),
            "spoken_unit": lambda: read_aloud(make("unit")),
            "misread_address": self._misread_address,
            "roman_surname_lower": lambda: make("roman_surname").lower(),
            "roman_surname_upper": lambda: make("roman_surname").upper(),
            "roman_given_upper": lambda: make("roman_given").upper(),
            "roman_head": lambda: make("roman_syllable").title(),
        }

    def _no_noun(self, rule: str) -> str:
        """A made-up name that does not happen to be an everyday word."""
        while (name := self._make(rule)) in self._nouns:
            pass
        return name

    def _misread_address(self) -> str:
        """As a scanner reads it: letters for digits, and spaces lost or taken for line breaks."""
        slips = {"0": ("0", "O"), "1": ("1", "1", "l"), " ": (" ",) * 8 + ("", "", "\n")}
        return "".join(self._random.choice(slips.get(one, one)) for one in self._make("address"))

    def _compound(self) -> str:
        """A made-up word that does not happen to be a name."""
        while (word := self._make("any_compound"))[1:] in self._givens:
            pass
        return word

    def _conjugated(self, endings: str, tag: str) -> str:
        stem = self._random.choice(
            [
                [(self._make("verb_stem"), "VV")],
                [(self._make("verb_stem"), "VV")],
                [(self._make("adjective_stem"), "VA")],
                [(self._make("frequent_noun"), "NNG"), ("하", "XSV")],
            ]
        )
        past = [("었", "EP")] if tag != "ETM" and self._random.random() < 0.25 else []
        return str(self._kiwi.join([*stem, *past, (self._make(endings), tag)]))

    def _spliced(self) -> str:
        first, second = self._make("en_word"), self._make("en_word")
        return first[: len(first) // 2 + 2] + second[len(second) // 2 :]
