import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

from hub_core.limits import Limits
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.service import MaskingService
from pii_gateway.masking.streamed import HealthInStream, StreamMasker
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault
from tests.support.hub import KEYS, never_ended, no_words
from tests.support.scoring import read_lines, unmark

VALUES = {
    "900315-2234567": "RRN",
    "９００３１５－２２３４５６７": "RRN",
    "010 2345 6789": "PHONE",
    "+82-10-2345-6789": "PHONE",
    "공일공 이삼사오 육칠팔구": "PHONE",
    "010~2345~6789": "PHONE",
    "010 다시 2345 다시 6789": "PHONE",
    "900315~2234567": "RRN",
    "seo.yeon @ example.com": "EMAIL",
    "seo골뱅이naver.com": "EMAIL",
    "hong@회사.한국": "EMAIL",
    "seo.yeon 골뱅이 naver 점 com": "EMAIL",
    "seo.yeon @ example . com": "EMAIL",
    "seo.yeon at example dot com": "EMAIL",
    "4111-1111-1111-1111": "CARD",
    "seo.yeon_90@example.co.kr": "EMAIL",
}
FRAMES = ["{}", "번호는 {} 입니다", "| 1 | {} |\n", "It is **{}**.", "1 2 3 / " * 12 + "그리고 {}"]


@pytest.fixture
async def stream(redis, detector):
    vault = Vault(redis, KeyRing(KEYS.vault_keys), KEYS.token_key, Limits(), never_ended, no_words)
    masking = MaskingService(detector, vault, Limits(), Scheduler(detector))
    yield lambda shown="", health=HealthInStream.PASS: StreamMasker(
        masking, vault.scope("ann"), lambda text: text in shown, lambda held: None, health
    )
    masking.close()


async def through(masker, text, chance):
    cuts = sorted({0, len(text), *chance.sample(range(len(text)), len(text) // 3)})
    pieces = [await masker.add(text[a:b]) for a, b in pairwise(cuts)]
    return "".join([*pieces, await masker.finish()])


async def test_a_value_is_one_token_wherever_the_text_is_cut(stream):
    chance = random.Random(13)
    for value, kind in VALUES.items():
        for frame in FRAMES:
            masker, text = stream(), frame.format(value)
            shown = await through(masker, text, chance)
            assert re.sub(f"{kind}_[a-z2-7]{{8}}", value, shown) == text == masker.released
            assert shown.count(f"{kind}_") == 1


async def test_the_stream_masks_every_number_that_a_whole_scan_does(stream, detector):
    chance, compared = random.Random(3), 0
    lines = read_lines(Path(__file__).with_name("data") / "chat-dev.txt")
    for example, _ in map(unmark, chance.sample(lines, 150)):
        if spans := [s for s in detector.detect(example) if s.kind not in ("PERSON", "ADDRESS")]:
            shown = await through(stream(), example, chance)
            numbers = [re.findall(r"\d{4,}|@", example[s.start : s.end]) for s in spans]
            assert [n for some in numbers for n in some if n in shown] == [], shown
            compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    ("health", "begun"),
    [
        (HealthInStream.PASS, "seo.yeon." * 6 + "kim@" + "mail." * 6 + "exam"),
        (HealthInStream.BY_SENTENCE, "그 고객님은 " + "지난해부터 지금까지 " * 10),
    ],
    ids=["address", "sentence"],
)
async def test_an_open_end_waits_however_much_text_arrives_with_it(stream, health, begun):
    closed = "조회했습니다. " * 30
    assert await stream(health=health).add(closed + begun) == closed


async def test_the_digits_of_a_token_cause_no_scan_and_hide_no_value(stream, monkeypatch):
    masker = stream()
    assert "2345-6789" not in await masker.add("RRN_22334455 010-2345-6789 입니다. 감사합니다. ")
    monkeypatch.setattr(MaskingService, "run", None)
    assert await stream().add("RRN_22334455 고객님입니다. ") == "RRN_22334455 고객님입니다. "


async def test_other_text_passes_unchanged_and_only_a_possible_value_waits(stream):
    text = "RRN_k3x7a2bd 고객, 2026-12-01 청구 1,250,000원, 계약 773912005518 입니다. a@ b"
    assert await through(stream(shown="773912005518"), text, random.Random(1)) == text
    masker = stream()
    assert await masker.add("조회했습니다. 번호는 900315-12") == "조회했습니다. 번호는 "
    assert (masker.break_off(), masker.released) == ("", "조회했습니다. 번호는 ")
    masker = stream()
    assert len(await masker.add("x" * 50_000)) >= 50_000 - 80
    assert masker.break_off() == "x" * 64
