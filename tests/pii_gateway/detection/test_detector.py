import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st
from presidio_analyzer import Pattern, PatternRecognizer

from pii_gateway.detection.briefing import briefing_of
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.operator_rules import AllowList
from pii_gateway.detection.rules.recognizer import RuleRecognizer
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET, Span
from pii_gateway.detection.values import canonical
from tests.support.examples import examples

FRAGMENTS = [
    *'0123456789 -.,/*()+@:"\n\t공일이구Oxl년월\u200b\u0301\u1100\u1161１ㅡㅇ\ufffc\ud800İ',
    *["010", "2345", "6789", "900315", "1234567", "82", "one", "a@example.com", "M12345678"],
    *["주민번호", "뒷자리", "계좌", "생일", "비밀번호는", "otp", "여권", "면허", "서울", "March"],
    *["RRN_k3x7a2bd", "PHONE_a2345677", "010-2345-6789", "이름,생일\n"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join) | st.text()
cues = st.sampled_from(["", "password", "phone", "주민번호를 알려주세요", "비밀번호가 뭐예요?"])


@examples(1500)
@given(text=texts, cue=cues)
def test_spans_are_ordered_canonical_and_clear_of_tokens(detector, text, cue):
    spans = detector.detect(text, cue)
    assert all(0 <= span.start < span.end <= len(text) for span in spans)
    assert all(one.end <= other.start for one, other in pairwise(spans))
    for token in detector.grammar.regex.finditer(text):
        assert all(s.end <= token.start() or token.end() <= s.start for s in spans)
    for span in spans:
        own = canonical(span.kind, text[span.start : span.end])
        if span.kind == SECRET:
            assert span.value == ""
        else:
            # A value that came in pieces, or was spelled out, is more than any one span holds.
            typed = text[span.start : span.end]
            is_whole = len(spans) == 1 and re.fullmatch(r"[-\d]+", typed, re.ASCII)
            assert span.value == canonical(span.kind, span.value) or span.value == own
            assert span.value == own or not is_whole or (span.kind == "RRN" and span.value in own)


@given(
    born=st.dates(),
    back=st.from_regex(r"[1-8][0-9]{6}", fullmatch=True),
    gap=st.sampled_from(["", "-", " ", " - ", "–", "."]),
    before=st.sampled_from(["", "번호는", "고객님 ", "(", "회사 ", "1. ", "친구"]),
    after=st.sampled_from(["", "이에요", "로", ")", " 조회", "일까요", ".", " 2건"]),
)
def test_any_rrn_is_found_whole(detector, born, back, gap, before, after):
    front = f"{born.year % 100:02}{born.month:02}{born.day:02}"
    text = before + front + gap + back + after
    assert detector.detect(text) == [
        Span(len(before), len(text) - len(after), "RRN", front + back, unlabelled=ANY)
    ]


@given(
    digits=st.from_regex(r"010[2-9][0-9]{7}", fullmatch=True),
    spelled=st.lists(st.booleans(), min_size=3, max_size=3),
    gap=st.sampled_from([" ", "-"]),
    after=st.sampled_from(["", "이에요", "요", "로 연락", "입니다", "이고"]),
)
def test_any_mobile_number_is_found_however_it_is_spelled(detector, digits, spelled, gap, after):
    hangul = str.maketrans("0123456789", "공일이삼사오육칠팔구")
    groups = zip((digits[:3], digits[3:7], digits[7:]), spelled, strict=True)
    typed = gap.join(group.translate(hangul) if spell else group for group, spell in groups)
    assert detector.detect(f"제 번호는 {typed}{after}") == [
        Span(6, 19, "PHONE", digits, unlabelled=ANY)
    ]


@pytest.mark.parametrize("gap", [" ", ",", "\n", "/", " 그리고 "])
def test_a_long_list_loses_no_value(detector, gap):
    phones = [f"010-{2000 + n}-{9999 - n}" for n in range(1500)]
    found = [span.value for span in detector.detect(gap.join(phones))]
    assert found == [phone.replace("-", "") for phone in phones]


def test_a_secret_longer_than_a_window_is_dropped_whole(detector):
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJD\n" * 3000 + "-----END PRIVATE KEY-----"
    assert detector.redact(f"{'가' * 4090} {key} 끝") == f"{'가' * 4090} [SECRET] 끝"


@given(st.lists(st.tuples(st.integers(0, 4200), st.integers(1, 900)), max_size=5))
def test_windowed_search_agrees_with_finditer(runs):
    text = "".join(" " * spaces + "7" * digits for spaces, digits in runs)
    pattern = re.compile(r"(?<!7)7{3}(?!7)|7{5,}")
    assert [m.span() for m in scan(pattern, text)] == [m.span() for m in pattern.finditer(text)]


def test_tokens_are_left_alone(detector):
    text = "주민번호 RRN_k3x7a2bd 연락처 PHONE_a2345677 비밀번호 ACCOUNT_a2345677"
    assert detector.redact(text) == text
    assert detector.detect("PHONE_a2345677", "password") == []


def test_redact_names_the_kinds(detector):
    assert detector.redact("010-2345-6789로, 비번 1234") == "[PHONE]로, 비번 [SECRET]"


def test_a_span_does_not_print_its_value(detector):
    assert "2345" not in repr(detector.detect("010-2345-6789"))


def test_threads_share_one_detector(detector):
    jobs = [(f"{1234001 + n}", "주민번호를 알려주세요" if n % 2 else "amount") for n in range(400)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda job: detector.detect(*job), jobs))
    assert [len(spans) for spans in found] == [n % 2 for n in range(400)]


def test_another_recognizer_gets_what_the_rules_leave():
    badge = PatternRecognizer("BADGE", patterns=[Pattern("badge", r"E\d{4}(?: [\d-]+)?", 0.9)])
    detector = Detector([RuleRecognizer(), badge], AllowList([]))
    assert detector.redact("Ｅ1234 010-2345-6789") == "[BADGE] [PHONE]"
    assert detector.grammar.is_token("BADGE_k3x7a2bd")


def test_reads_through_escapes_left_by_a_url_or_a_json_string(detector):
    spans = detector.detect(r"p=010%2D2345%2D6789&e=kim%40example.com 고객\n9003151234567")
    assert [span.value for span in spans] == ["01023456789", "kim@example.com", "9003151234567"]


class Watcher(PatternRecognizer):
    def __init__(self):
        super().__init__("BADGE", deny_list=["badge"])
        self.seen = []

    def analyze(self, text, entities, nlp_artifacts):
        self.seen.append(briefing_of(nlp_artifacts).wary)


def test_a_recognizer_is_wary_after_a_finding_in_the_conversation_or_the_text():
    watcher = Watcher()
    detector = Detector([RuleRecognizer(), watcher], AllowList([]), remembered=8)
    detector.detect("안녕")
    detector.detect("안녕", wary=True)
    detector.detect("안녕 010-2345-6789")
    assert watcher.seen == [False, True, True]
