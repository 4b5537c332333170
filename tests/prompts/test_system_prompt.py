import datetime

import pytest

from hub_core.principal import PrincipalKind
from hub_core.tokens import Kind, TokenGrammar
from prompts import system_prompt
from prompts.planner_data import PHRASES

TODAY = datetime.date(2026, 12, 31)
CATEGORIES = ["customer", "claim", "payment", "notification", "sales", "hr", "common"]


def test_each_audience_has_a_prompt_of_its_own():
    assert len({system_prompt([], kind, TODAY) for kind in PrincipalKind}) == len(PrincipalKind)


@pytest.mark.parametrize("key", CATEGORIES)
def test_a_category_adds_one_section(key):
    bare, full = system_prompt([], "staff", TODAY), system_prompt([key], "staff", TODAY)
    assert full.count("\n## ") == bare.count("\n## ") + 1


def test_order_repeats_and_unknown_keys_change_nothing():
    expected = system_prompt(["claim", "hr"], "staff", TODAY)
    assert system_prompt(iter(["hr", "../base", "claim", "hr"]), "staff", TODAY) == expected


def test_it_names_every_kind_and_the_date_but_holds_no_token_to_copy():
    prompt = system_prompt(CATEGORIES, "staff", TODAY)
    assert all(word in prompt for word in (*Kind, "[REMOVED]", "2026-12-31"))
    assert TokenGrammar().find(prompt) == []


def test_the_planner_has_every_phrase_in_both_languages():
    assert PHRASES["ko"].keys() == PHRASES["en"].keys()
    assert PHRASES["kinds"].keys() == set(Kind)
    for entry in (*PHRASES["kinds"].values(), *PHRASES["advice"].values()):
        assert entry.keys() == {"ko", "en"}
