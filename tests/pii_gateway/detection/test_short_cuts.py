import random
from itertools import product
from string import ascii_uppercase

from presidio_analyzer import Pattern, PatternRecognizer

from pii_gateway.detection import detector as detector_module
from pii_gateway.detection.build import build_detector
from pii_gateway.detection.context import Context
from pii_gateway.detection.detector import CleanTexts, Detector
from pii_gateway.detection.numbers.judge import judge
from pii_gateway.detection.numbers.model import shipped_model
from pii_gateway.detection.operator_config import DetectionConfig
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.outright import set_scene
from pii_gateway.detection.rules.recognizer import is_plain_value
from pii_gateway.detection.words import find_words

CUES = ["", "claimNo", "amount", "paidDate", "memo", "phone", "birthDate", "pin", "cardAmount"]
CUES += [
    "birthTime",
    "passwordChangedDate",
    "금액을 알려주세요",
    "주민번호와 청구번호를 알려주세요",
]
NUMBERS = ["900315", "19900315", "01023456789", "9003151234567", "4111111111111111", "2001-03-15"]
NUMBERS += ["125000", "900300", "1234500", "19900300"]


def changes_a_finding(text, cue):
    context = Context(text, cue)
    if not is_plain_value(context):
        return False
    scene = set_scene(context)
    return bool(scene.found or judge(shipped_model(), scene, wary=False))


def test_the_usual_values_skip_the_rules():
    usual = {"claimNo": "CLM2601011234567", "amount": "125000", "paidDate": "2026-01-03"}
    assert all(is_plain_value(Context(text, key)) for key, text in usual.items())


def test_nothing_would_be_found_in_a_skipped_value():
    chance = random.Random(5)
    drawn = ("".join(chance.choices("0123456789", k=chance.randint(6, 16))) for _ in range(20))
    prefixes = ["", "CLM", "TEL", "RRN", "IBK", "OTP", "DOB"]
    tried = product(prefixes, [*NUMBERS, *drawn], CUES)
    assert [(p + n, cue) for p, n, cue in tried if changes_a_finding(p + n, cue)] == []


def test_no_prefix_hides_a_finding():
    prefixes = ["".join(letters) for letters in product(ascii_uppercase, repeat=3)]
    tried = {*random.Random(5).sample(prefixes, 1000), *filter(find_words, prefixes)}
    assert [prefix for prefix in tried if changes_a_finding(prefix + "19900315", "")] == []


class Counting(PatternRecognizer):
    scans = 0

    def __init__(self):
        super().__init__("BADGE", patterns=[Pattern("badge", r"E\d{4}", 0.9)])

    def analyze(self, *args):
        self.scans += 1
        return super().analyze(*args)


def test_only_a_short_clean_text_skips_its_next_scan():
    for text, scans in (("지급완료", 1), ("E1234", 2), ("가" * 300, 2)):
        counting = Counting()
        detector = Detector([counting], AllowList([]), remembered=4)
        assert detector.detect(text) == detector.detect(text)
        assert counting.scans == scans


def test_a_text_that_was_clean_is_scanned_again_under_another_cue(detector):
    assert detector.detect("1234567", "amount") == []
    assert [span.kind for span in detector.detect("1234567", "rrn")] == ["RRN"]


def test_a_plug_in_is_asked_every_time(monkeypatch):
    target = "presidio_analyzer.predefined_recognizers:IpRecognizer"
    asked = []
    monkeypatch.setattr(target.replace(":", ".") + ".analyze", lambda *args: asked.append(args))
    detector = build_detector(DetectionConfig.model_validate({"recognizers": [{"class": target}]}))
    assert detector.detect("OK") == detector.detect("OK") == []
    assert len(asked) == 2


def test_the_memory_is_bounded():
    clean = CleanTexts(4)
    for number in range(50):
        clean.add(clean.digest(str(number), ""))
        assert 0 < len(clean) <= 4


def test_a_digest_depends_on_the_key_the_cue_and_the_year(monkeypatch):
    clean = CleanTexts(4)
    digests = [clean.digest("ab", "c"), clean.digest("b", "ca"), CleanTexts(4).digest("ab", "c")]
    monkeypatch.setattr(detector_module, "this_year", lambda: 2999)
    assert len({*digests, clean.digest("ab", "c")}) == 4
