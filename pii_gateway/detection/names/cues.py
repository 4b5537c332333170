"""What the assistant's last message, or a value's JSON key, says is coming."""

import re
from enum import IntEnum


class Cue(IntEnum):
    NONE = 0
    NAME = 1
    ADDRESS = 2
    NAME_OR_ADDRESS = 3
    THING = 4


_REACH = 160
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.-](?=[A-Za-z])")
_KEY = re.compile(r"[\w.-]{1,40}")
_THING_NAME = re.compile(
    r"(?:상품|특약|보험|병원|회사|은행|지점|파일|질병|약|도구|서류|담보|부서)의? ?(?:이름|명칭|명)"
    r"|\b(?:product|prod|prd|plan|rider|policy|hospital|company|bank|branch|file|tool|status|code"
    r"|disease|coverage|server|host|service|pod|event|field|item|document|dept|department|model)"
    r"(?:'s)? ?(?:name|nm)\b"
)
_OTHER_ADDRESS = re.compile(r"(?:메일|e-?mail|\bip|\bweb|\bmac|사이트|홈페이지) ?(?:주소|addr\w*)")
_NAME = re.compile(
    r"이름|성함|성명|존함|(?:고객|[가-힣]자|예금주|회원)명|누구|어느 분"
    r"|\b(?:(?:first|last|full|sur|nick|given)?names?|nm|who|whom|whose)\b"
)
_ROLE_KEY = re.compile(
    r"(?:계약자|피보험자|수익자|예금주|담당자|설계사|고객|신청인|청구인|보호자|작성자|수취인|환자"
    r"|holder|insured|beneficiary|beneficiaries|customer|owner|agent|claimant|applicant|payee"
    r"|recipient|patient|author|guardian|spouse|planner|manager|assignee|contractor)$"
)
_ADDRESS = re.compile(
    r"주소|거주지|배송지|수령지|소재지|사시는|어디(?:에|서)? ?(?:사|살|거주)"
    r"|\b(?:addr(?:ess(?:es)?)?\d?|street|residence)\b|where do(?:es)? \w+ live"
)
_THING_KEY = re.compile(r"\b(?:status|state|type|code|category|kind|currency|unit)$|상태$|구분$")


def read_cue(cue: str) -> Cue:
    if not cue:
        return Cue.NONE
    is_key = _KEY.fullmatch(cue) is not None
    words = _HUMPS.sub(" ", cue[-_REACH:]).lower()
    words, things = _THING_NAME.subn(" ", _OTHER_ADDRESS.sub(" ", words))
    name = _NAME.search(words) or (is_key and _ROLE_KEY.search(words))
    if _ADDRESS.search(words):
        return Cue.NAME_OR_ADDRESS if name else Cue.ADDRESS
    if name:
        return Cue.NAME
    return Cue.THING if things or (is_key and _THING_KEY.search(words)) else Cue.NONE
