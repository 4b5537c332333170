"""Expands the rules in `grammar/*.txt` into marked text. `grammar/README.md` has the notation."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random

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
