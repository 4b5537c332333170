"""From the disease classification and Kiwi's dictionary to the health model's file."""

import csv
import re
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from random import Random

import faker.providers
import numpy as np
from faker.providers.lorem.en_US import Provider as EnglishWords
from kiwipiepy import Kiwi
from kiwipiepy_model import get_model_path
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from threadpoolctl import threadpool_limits

from hub_core.errors import StartupError
from pii_gateway.detection.health.lexicon import Role, index, read_vocabulary
from pii_gateway.detection.health.spelling import BUCKETS, features_of, save_model

_RANKED = 66_000
_KOREAN, _ENGLISH = re.compile("[가-힣]+"), re.compile("[a-z]{2,}")
_WORD = re.compile(r"(?<!\w)(?:[가-힣]{2,}|[a-z]+)")
_KOREAN_TERM = re.compile(
    r".+(?:증후군|.[증염암종병통술열]|장애|질환|골절|결핵|중독|마비|탈구|부전|궤양|출혈|기형|결손|빈혈"
    r"|손상|협착|폐쇄|농양|탈장|결석|신생물|결핍|경색|괴사|비대|위축|천공|변형|탈출|열상|변성|경련|발작"
    r"|결절|폴립)$"
)
_ENGLISH_TERM = re.compile(
    r".{2,}(?:itis|osis|iasis|oma|a?emia|pathy|algia|plegia|paresis|trophy|plasia|penia|rrho?ea"
    r"|rrhage|cele|uria|phobia|megaly|ectasia|ectomy|otomy|ostomy|plasty|scopy|opia|lepsy)"
)
# The later chapters are of accidents and circumstances, in everyday words.
_LAST_CHAPTER = "T"
_LONGEST_TITLE = 24
_PLAIN_TITLE = re.compile("[가-힣][가-힣 -]{2,}|[a-z][a-z' -]{5,}")
_ENDINGS = (("어", "EC"), ("은", "ETM"), ("을", "ETM"), ("음", "ETN"), ("기", "ETN"), ("자", "EF"))
_PENALTY = 0.3
_COINED_PER_STEM = 60
# Kiwi's dictionary files each title under its Wikidata class: these are diseases and chemicals.
_MEDICAL_CLASSES = ("Q112193867", "Q113145171", "Q12136")

Title = tuple[str, str, str]


def train_health(data: Path, output: Path, report: Callable[[str], None]) -> None:
    """Reads `kcd.tsv` in `data`, and every `*-train.jsonl` there as text with few health terms."""
    titles = _read_classification(data / "kcd.tsv")
    vocabulary = read_vocabulary()
    kiwi = Kiwi(num_workers=1, load_default_dict=False, load_multi_dict=False)
    ordinary = _korean_words(kiwi) | dict.fromkeys(_english_words(), Role.COMMON)
    derived = _without_compounds(ordinary, vocabulary) | _classified(titles, ordinary, kiwi)
    telling = Role.TERM | Role.MEASURE
    terms = {word for word, role in (derived | vocabulary).items() if role & telling}
    terms = {word.lower() for word in terms if _is_one_word(word)}
    others = {*ordinary, *_running_words(data), *_verbs(kiwi), *_titles(), *_spelled_words()}
    others = {word for word in others if _is_one_word(word) and not _holds(word, terms)}
    report(f"{len(derived):,} derived entries; {len(terms):,} terms, {len(others):,} other words")
    own = {word.lower() for word in vocabulary}
    stems = [word for word, role in vocabulary.items() if role & Role.STEM]
    terms |= _coined(sorted(terms), sorted(stems)) - others
    with threadpool_limits(1, user_api="blas"):
        weights = _fit(sorted(terms), sorted(others - own), own, report)
    save_model(output, weights, index(derived))


def _coined(terms: list[str], stems: list[str]) -> set[str]:
    """Made-up terms, from which the model learns that an ending tells more than an opening."""
    random = Random(0)  # noqa: S311  A sample, not a secret.
    by_script = {kind: [w for w in terms if w.isascii() == kind] for kind in (True, False)}
    return {
        random.choice(by_script[stem.isascii()])[: random.randint(2, 3) + 2 * stem.isascii()] + stem
        for stem in stems
        for _ in range(_COINED_PER_STEM)
    }


def _read_classification(path: Path) -> list[Title]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [(row["kcd"], row["ko"] or "", (row["en"] or "").lower()) for row in rows]
    except (OSError, UnicodeDecodeError, KeyError):
        raise StartupError(
            f"{path} must be a UTF-8 table with the columns kcd, ko and en"
        ) from None


def _korean_words(kiwi: Kiwi) -> dict[str, int]:
    words: dict[str, int] = defaultdict(int)
    tags = defaultdict(set)
    for morpheme in map(kiwi.morpheme, range(_RANKED)):
        if len(morpheme.form) > 1 and _KOREAN.fullmatch(morpheme.form):
            if morpheme.tag == "NNP":
                words[morpheme.form] |= Role.PROPER
            elif morpheme.tag[:2] in ("NN", "NP", "NR", "MA", "MM", "XR", "VV", "VA"):
                words[morpheme.form] |= Role.COMMON
                tags[morpheme.form].add(morpheme.tag)
    # A word that is also an adverb, such as 지금, is too often one to count as a noun.
    return {
        word: role | Role.NOUN * ("NNG" in tags[word] and "MAG" not in tags[word])
        for word, role in words.items()
    }


def _english_words() -> set[str]:
    """Faker's words, and those that several modules of Python's own library use."""
    counts: Counter[str] = Counter()
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        counts.update(set(_ENGLISH.findall(path.read_text("utf-8", "replace").lower())))
    listed = (word for words in EnglishWords.parts_of_speech.values() for word in words)
    words = {word.lower() for word in (*listed, *EnglishWords.word_list)}
    words |= {word + "s" for word in words} | {word for word, n in counts.items() if n > 1}
    return set(filter(_ENGLISH.fullmatch, words))


def _spelled_words() -> Iterator[str]:
    """Names, places and trades in many languages, from Faker's lists."""
    for path in sorted(Path(faker.providers.__path__[0]).glob("*/*/__init__.py")):
        if path.parent.parent.name in ("person", "address", "company", "job"):
            yield from _ENGLISH.findall(path.read_text("utf-8").lower())[::2]


def _titles() -> Iterator[str]:
    """Words of names and titles, which are as foreign to the ear as a drug's name is."""
    for file, share in (("default.dict", 0.5), ("multi.dict", 0.15)):
        random = Random(0)  # noqa: S311  A sample, not a secret.
        for line in (Path(get_model_path()) / file).read_text("utf-8").splitlines():
            if random.random() < share and not line.endswith(_MEDICAL_CLASSES):
                words = line.partition("\t")[0].lower().split()
                yield from (word for word in words if not _KOREAN_TERM.fullmatch(word))


def _verbs(kiwi: Kiwi) -> Iterator[str]:
    """Conjugated verbs, of which the lexicon holds only the stems."""
    for morpheme in map(kiwi.morpheme, range(_RANKED // 3)):
        if morpheme.tag[:2] in ("VV", "VA"):
            for ending in _ENDINGS:
                yield kiwi.join([(morpheme.form, morpheme.tag), ending])


def _running_words(data: Path) -> Iterator[str]:
    """Words as they stand in sentences, with their endings and particles."""
    for path in sorted(data.glob("*-train.jsonl")):
        yield from _KOREAN.findall(path.read_text("utf-8-sig"))


def _is_one_word(word: str) -> bool:
    return len(word) > 2 and bool(_KOREAN.fullmatch(word) or _ENGLISH.fullmatch(word.lower()))


def _holds(word: str, terms: set[str]) -> bool:
    if word.isascii():
        return word in terms
    return any(word[:size] in terms for size in range(3, len(word) + 1))


def _without_compounds(
    ordinary: Mapping[str, int], vocabulary: Mapping[str, int]
) -> dict[str, int]:
    """An ordinary word such as 암환자 would hide the listed word that it is made of."""
    inner = Role.TERM | Role.WEAK | Role.MEASURE | Role.FACILITY | Role.SPECIALTY

    def is_compound(word: str) -> bool:
        for at in range(1, len(word)):
            left, right = vocabulary.get(word[:at], 0), vocabulary.get(word[at:], 0)
            if left & inner and right and len(word) > 2:
                return True
            if right & (Role.FACILITY | Role.TERM) and len(word) - at > 1 and at > 1:
                return True
        return False

    return {
        word: role for word, role in ordinary.items() if word.isascii() or not is_compound(word)
    }


def _classified(titles: list[Title], ordinary: Mapping[str, int], kiwi: Kiwi) -> dict[str, int]:
    """The roles of the classification's codes, its words and its short titles."""
    codes = {code[:3]: Role.CODE for code, _, _ in titles if re.match(r"[A-Z]\d\d", code)}
    names = [name for code, *both in titles if code[:1] <= _LAST_CHAPTER for name in both]
    words = {word.removesuffix("의") for name in names for word in _WORD.findall(name)}
    roles = {word: _role_of(word, word in ordinary, kiwi) for word in sorted(words)}
    for name in names:
        title = re.sub(r" ?[(\[].*?[)\]]|, (?:상세불명|unspecified)$", "", name)
        is_short = len(title) <= _LONGEST_TITLE * (1 + title.isascii())
        if is_short and title not in ordinary and _PLAIN_TITLE.fullmatch(title):
            roles[title] = roles.get(title, 0) | (
                Role.WEAK if _ENGLISH.fullmatch(title) else Role.TERM
            )
    return codes | {word: role | Role.DERIVED for word, role in roles.items() if role}


def _role_of(word: str, is_ordinary: bool, kiwi: Kiwi) -> int:
    if word.isascii():
        if is_ordinary or len(word) < 4:
            return 0
        return Role.TERM if _ENGLISH_TERM.fullmatch(word) else Role.MODIFIER
    if _KOREAN_TERM.match(word):
        return Role.TERM
    if len(word) > 2 and word[-1] in "성형":
        return Role.MODIFIER
    if is_ordinary or not _is_noun(word, kiwi):
        return 0
    return Role.SITE if len(word) > 2 else Role.MODIFIER


def _is_noun(word: str, kiwi: Kiwi) -> bool:
    return len(word) > 1 and all(token.tag[0] in "NX" for token in kiwi.tokenize(word))


def _fit(
    terms: list[str], others: list[str], own: set[str], report: Callable[[str], None]
) -> list[float]:
    words = terms + others
    rows = [features_of(word) for word in words]
    starts = np.cumsum([0, *map(len, rows)])
    features = csr_array((np.ones(starts[-1]), np.concatenate(rows), starts), (len(rows), BUCKETS))
    truth = np.arange(len(words)) < len(terms)
    # The classification has no drugs and no speech, so the vocabulary's terms count for more.
    shares = np.array([3.0 if word in own else 1.0 for word in words]) * (1 + 2 * truth)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights
        total = shares @ (np.logaddexp(0, odds) - truth * odds) + _PENALTY * weights @ weights
        return total, features.T @ (shares * (expit(odds) - truth)) + 2 * _PENALTY * weights

    best = minimize(loss, np.zeros(BUCKETS), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    report(f"loss {best.fun / shares.sum():.4f}")
    return list(best.x)
