import pytest

from axhub.config_file import load_config
from hub_core.errors import StartupError
from pii_gateway.detection.build import build_detector

CONFIG = r"""
detection:
  kinds:
    - name: EMPLOYEE_NO
      patterns: ['E-?\d{6}']
    - name: MEMBER_NO
      patterns: ['\d{6}', '\d{10}']
      labels: [회원번호, member no]
  allow: [02-3456-7890, help@example.com, 김서연 플랜]
  deny:
    PERSON: [무지개]
    SECRET: [open-sesame]
  recognizers:
    - class: presidio_analyzer.predefined_recognizers:IpRecognizer
      minScore: 0.5
    - class: presidio_analyzer:PatternRecognizer
      options: '{"supported_entity": "Ward", "deny_list": ["B7W"], "deny_list_score": 0.8}'
      kinds: {Ward: ADDRESS}
"""


def detector_from(text, folder):
    path = folder / "axhub.yaml"
    path.write_text(text, "utf-8")
    return build_detector(load_config(path).detection)


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    return detector_from(CONFIG, tmp_path_factory.mktemp("config"))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("사번은 e123456이고 ｅ－６５４３２１도요", "사번은 [EMPLOYEE_NO]이고 [EMPLOYEE_NO]도요"),
        ("CASE123456 E1234567", "CASE123456 E1234567"),
        ("회원 번호 482913요", "회원 번호 [MEMBER_NO]요"),
        ("Member No: 4829135570", "Member No: [MEMBER_NO]"),
        ("수량 482913", "수량 482913"),
        ("회원번호 말고 900315-1234567", "회원번호 말고 [RRN]"),
        ("문의는 0234567890 또는 HELP@example.com", "문의는 0234567890 또는 HELP@example.com"),
        ("02-3456-7891, myhelp@example.com", "[PHONE], [EMAIL]"),
        ("김서연플랜 보장 내용", "김서연플랜 보장 내용"),
        ("비밀번호는 help@example.com", "비밀번호는 [SECRET]"),
        ("무지개가 open-sesame 했어요", "[PERSON]가 [SECRET] 했어요"),
        ("접속 주소 192.0.2.17에서 B7W로", "접속 주소 [IP_ADDRESS]에서 [ADDRESS]로"),
    ],
)
def test_the_configuration_changes_what_is_masked(configured, text, masked):
    assert configured.redact(text) == masked


def test_a_label_may_be_the_question_or_the_key(configured):
    for cue in ("회원번호를 알려주세요", "memberNo"):
        assert [span.kind for span in configured.detect("482913", cue)] == ["MEMBER_NO"]


def test_new_kinds_have_tokens_that_are_left_alone(configured):
    text = "EMPLOYEE_NO_e234567a IP_ADDRESS_abcdefgh"
    assert configured.grammar.find(text) == text.split()
    assert configured.detect(text) == []


@pytest.mark.parametrize(
    ("detection", "cause"),
    [
        ("{kinds: [{name: staff_no}]}", "kinds.0.name"),
        ("{kinds: [{name: A, patterns: ['(']}]}", "not a regular expression"),
        ("{kinds: [{name: A, patterns: ['a*']}]}", "empty text"),
        ("{kinds: [{name: A, patterns: ['^E1$']}]}", "inside a sentence"),
        ("{deny: {김서연: [aa]}}", "must be one of"),
        ("{recognizers: [{class: 'no.such:Thing'}]}", "cannot be imported"),
        ("{recognizers: [{class: 'collections:Counter'}]}", "not a Presidio recognizer"),
        ("{recognizers: [{class: 'presidio_analyzer:PatternRecognizer'}]}", "options"),
    ],
)
def test_a_bad_configuration_names_its_cause(tmp_path, detection, cause):
    with pytest.raises(StartupError, match=cause) as refusal:
        detector_from(f"detection: {detection}", tmp_path)
    assert "김서연" not in str(refusal.value)
