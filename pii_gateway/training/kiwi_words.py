"""Korean words of each sort, drawn from Kiwi's dictionary."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from kiwipiepy import Kiwi
from kiwipiepy_model import get_model_path

from pii_gateway.detection.names.network import MEANING_STEP, Floats

# Kiwi numbers its morphemes by frequency. Past this rank, their vectors say little.
_COMMON = 40_000
_ANCHORS = range(150, 19_000, 100)
_DIMENSIONS = 56
_RANKED = 66_000
# The dictionary files each title under its Wikidata class.
_HUMAN = {"Q5"}
_FIRMS = {"Q4830453", "Q891723", "Q6881511"}
_DISEASES = {"Q112193867"}
# Games, chemicals, car models, software, genres and species.
_THINGS = {"Q7889", "Q113145171", "Q3231690", "Q7397", "Q188451", "Q16521"}
_WORKS = {"Q11424", "Q5398426", "Q15416", "Q7725634"}
_TEAMS, _BANDS, _GENRES = {"Q476028"}, {"Q215380"}, {"Q188451"}
_FOREIGN_PLACES = ("런던", "베를린", "텍사스", "상하이", "오사카", "이라크", "칠레", "시드니")
_SURNAMES = (
    "김이박최정강조윤장임한오신권황송홍류전배손백허서안고문양유남심노하성차주우구민나진지원방공현연"
)
_FULL_NAME = re.compile(f"[{_SURNAMES[:23]}][가-힣]{{2}}")
_NO_NAME_ENDING = "역동면읍군산사리로강천도시구교당파족어과속목국학법전"
_BODY = re.compile(".+(?:학교|협회|도서관|센터|병원|공단|공사|재단|위원회|은행|보험|증권|법|제도)")
_CONDITION = re.compile(".{2,}(?:증후군|[^영수]증|염|암|종|병|술|검사|요법|장애|질환|골절)")


def _entries(file: str) -> list[list[str]]:
    lines = (Path(get_model_path()) / file).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if re.match("[가-힣 ]+\t", line)]


def _titles_of(classes: set[str], entries: list[list[str]]) -> list[str]:
    return [
        entry[0]
        for entry in entries
        if entry[-1].removeprefix("# ") in classes
        and entry[0].count(" ") <= 2
        and "의 " not in entry[0]
    ]


def dictionary_words(kiwi: Kiwi) -> dict[str, list[str]]:
    """Word lists by rule name. A word is repeated as often as the dictionary attests it."""
    tagged = defaultdict(list)
    for rank in range(_RANKED):
        morpheme = kiwi.morpheme(rank)
        if re.fullmatch("[가-힣]+" if morpheme.tag[0] == "V" else "[가-힣]{2,}", morpheme.form):
            tagged[morpheme.tag].append(morpheme.form)
    titles = [entry[0] for entry in _entries("default.dict")]
    nouns = set(tagged["NNG"])
    # Only these surnames open so few other words that any ending is safe.
    names = [
        title
        for title in titles + tagged["NNP"]
        if _FULL_NAME.fullmatch(title)
        and title not in nouns
        and (title[0] in "김박최" or title[2] not in _NO_NAME_ENDING)
    ]
    givens = Counter(name[1:] for name in names)
    named = {title for title in titles if title[0] in "김박최"} | set(names)
    places = [title for title in titles if 3 <= len(title) <= 4 and title not in named]
    phrases = _entries("multi.dict")
    foreigners = _titles_of(_HUMAN, phrases)
    name_words = Counter(" ".join(foreigners).split())
    firms, things = _titles_of(_FIRMS, phrases), _titles_of(_THINGS, phrases)
    borrowings = set(" ".join(firms + things).split()) - set(name_words) - named
    return {
        "frequent_noun": tagged["NNG"][:4000],
        "common_noun": tagged["NNG"][:16000],
        "rare_noun": tagged["NNG"][16000:],
        "listed_namelike": [
            noun for noun in tagged["NNG"][:20000] if len(noun) <= 3 and noun[0] in _SURNAMES
        ],
        "listed_title": [title for title in titles if 4 <= len(title) <= 9],
        "verb_stem": tagged["VV"][:2500],
        "adjective_stem": tagged["VA"][:700],
        "adverb": tagged["MAG"][:900],
        "listed_given": [
            name[1:] for name in names if name[0] in "김박최윤권송" or givens[name[1:]] > 1
        ],
        "listed_person": [name for name in names if name[0] in "김박최" or givens[name[1:]] > 2],
        "listed_proper_noun": [title for title in titles if 2 <= len(title) <= 5],
        "listed_foreigner": foreigners,
        "listed_foreign_place": [
            near.form
            for place in _FOREIGN_PLACES
            for near in kiwi.most_similar_morphemes(kiwi.tokenize(place)[0].id, top_n=60)
            if near.tag == "NNP" and near.id < _COMMON and name_words[near.form] < 3
        ],
        "listed_work": _titles_of(_WORKS, phrases),
        "listed_team": _titles_of(_TEAMS, phrases),
        "listed_band": _titles_of(_BANDS, phrases),
        "listed_genre": _titles_of(_GENRES, phrases),
        "listed_firm": firms,
        "listed_thing": things,
        "listed_disease": _titles_of(_DISEASES, phrases),
        "listed_borrowing": sorted(
            word for word in borrowings if 2 <= len(word) <= 6 and word not in givens
        ),
        "listed_dong": [place for place in places if place.endswith("동")],
        "listed_town": [place for place in places if place.endswith(("읍", "면"))],
        "listed_road": [place for place in places if place.endswith("로")],
        "listed_body": [title for title in titles if _BODY.fullmatch(title) and len(title) < 12],
        "listed_condition": [
            word
            for word in titles + tagged["NNG"]
            if _CONDITION.fullmatch(word) and (len(word) > 3 or word in nouns)
        ],
    }


def meanings(kiwi: Kiwi) -> Floats:
    """A short vector for each common morpheme, from those that Kiwi learnt on a large corpus.

    Kiwi gives only the cosine of two morphemes. The cosines with a few anchors fix each vector up
    to a rotation (Nyström's method), and its principal components shorten it.
    """
    cosines = np.array(
        [[kiwi.morpheme_similarity(rank, anchor) for anchor in _ANCHORS] for rank in range(_COMMON)]
    )
    cosines = np.nan_to_num(cosines)
    sizes, axes = np.linalg.eigh(cosines[_ANCHORS])
    vectors = cosines @ (axes / np.sqrt(sizes.clip(min=0.02)))
    vectors -= vectors.mean(axis=0)
    # Rare morphemes crowd together, so the axes are chosen to tell the frequent ones apart.
    frequent = vectors[: _ANCHORS.stop]
    sizes, axes = np.linalg.eigh(frequent.T @ frequent)
    vectors = (vectors @ (axes / sizes.clip(min=1e-9) ** 0.25))[:, -_DIMENSIONS:]
    vectors *= 0.6 / vectors.std(axis=1, keepdims=True)
    vectors[0] = 0
    return np.asarray(np.round(vectors / MEANING_STEP) * MEANING_STEP, dtype=np.float32)
