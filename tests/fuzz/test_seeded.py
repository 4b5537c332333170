import random

import pytest

from tests.fuzz.choices import Choices
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_invariants(name):
    chance = random.Random(name)
    for _ in range(600):
        TARGETS[name](Choices(chance.randbytes(256)))
