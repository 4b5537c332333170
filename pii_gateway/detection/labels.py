"""The words that say what a number is: 주민번호, `phone`, 증권번호, `amount`."""

import re
from enum import StrEnum


class Label(StrEnum):
    RRN = "RRN"
    HALF = "HALF"  # "front digits" or "back digits", of whatever was named before
    PHONE = "PHONE"
    CARD = "CARD"
    ACCOUNT = "ACCOUNT"
    PASSPORT = "PASSPORT"
    LICENCE = "LICENCE"
    ID_CARD = "ID_CARD"
    BIRTH = "BIRTH"
    PASSWORD = "PASSWORD"
    CODE = "CODE"  # a one-time code, PIN or CVC
    KEY = "KEY"
    REFERENCE = "REFERENCE"  # the id of a claim, policy or other business object
    AMOUNT = "AMOUNT"
    TIME = "TIME"


NOT_PERSONAL = frozenset({Label.REFERENCE, Label.AMOUNT, Label.TIME})
SECRETS = frozenset({Label.PASSWORD, Label.CODE, Label.KEY})

# Korean words, then English ones. A space stands for an optional space, hyphen or underscore.
# Where two entries start at the same character, the earlier one wins.
_WORDS: dict[Label, tuple[str, str]] = {
    Label.CODE: (
        "인증 (?:번호|코드)|보안 (?:코드|번호|카드)|확인 코드|핀 (?:번호|코드)|오티피|카드 뒷면"
        "|뒷면 [세3] 자리|(?:받으신|보내 드린|발송된) (?:[46] 자리|코드|숫자)",
        r"otp|cv[cv]2?|pin(?: code| number)?|(?:verification|security|auth|sms|digit) code"
        "|one time (?:code|password|passcode)|2fa(?: code)?",
    ),
    Label.PASSWORD: (
        "비밀 번호|비번|패스워드|암호(?!화)",
        "pass (?:word|code|phrase)|passwd|pwd?",
    ),
    Label.KEY: (
        "(?:api|시크릿|비밀|액세스|인증) 키|(?:액세스|인증) 토큰",
        "(?:api|access|secret|private|auth) key|(?:api|access|refresh|auth|session) token"
        "|(?:client )?secret",
    ),
    Label.RRN: (
        "주민(?: 등록)? 번호|주민등록(?![증등초])|주민(?![가-힣])|주민(?=[앞뒷뒤은])|민번|주번"
        "|외국인(?: 등록)? 번호|외국인 등록증|거소(?: 신고)? 번호|실명 번호",
        "rrno?|ssn|jumin|arc|(?:resident|alien|foreigner) (?:registration|reg|id|number|no)"
        "|social security|national id",
    ),
    Label.HALF: (
        r"(?:앞|뒷|뒤) (?:\d|여섯|일곱)? (?:자리|번호)|뒤[에는]|앞[에은]",
        "(?:first|last) (?:6|7|six|seven)|(?:front|back|second|first) (?:half|part|digits)",
    ),
    Label.PHONE: (
        "전화|연락처?|휴대폰|핸드폰|(?<!쿠)폰|팩스|안심 번호|집 번호|전번|직통|핸펀",
        "(?:tele|cell)?phone|tel|mobile|cell|fax|hp|call(?:ed|ing)?(?! id)|whatsapp|landline|dial"
        "|(?:text|reach|contact|ring) (?:me|us|him|her|them)|(?:message|text|sms)s? to"
        "|answer(?:s|ing)? (?:at|on)",
    ),
    Label.PASSPORT: ("여권|패스포트", "passport"),
    Label.LICENCE: ("면허", "(?:driver'?s? |driving )?licen[cs]e|dl"),
    Label.ID_CARD: ("신분증|주민등록증|민증", "id card"),
    Label.CARD: ("카드", "card|visa|mastercard|amex|cc"),
    Label.ACCOUNT: (
        "계좌|통장|은행|뱅크|농협|수협|신협|우체국(?! ?(?:등기|택배))|새마을|카뱅|케뱅|토스"
        "|(?:신한|국민|우리|기업)(?![가-힣])",
        "account(?! value)|acct|acnt|acno|bank|iban",
    ),
    Label.BIRTH: (
        "생년 월일|(?<![발재회])생[년일]|생신|출생(?:일자?)?|태어[난났]|생월일|며칠 생|출산일자?",
        "date of birth|birth (?:date(?: time)?|day|dt|ymd)|birth|born|dob|d\\.o\\.b|bday"
        "|brdt|brth(?: d[ty]| ymd)?",
    ),
    Label.REFERENCE: (
        "(?:청구|증권|계약|접수|청약|주문|승인|거래|사건|사고|문서|관리|일련|상품|송장|운송장|설계"
        "|민원|예약|처방전?|전문|요청|사업자(?: 등록)?|법인(?: 등록)?|우편) (?:번호|코드)|증번"
        "|바코드",
        "(?:claim|policy|contract|order|invoice|reference|ref|case|ticket|receipt|tracking"
        "|transaction|interface|product|serial|trace|request|application|approval"
        "|pol|ply|cntr|clm|rcpt|acpt|loan|tx|rider|drug)"
        " (?:number|no|id|code|#)|(?:payment|message|call) id|policy|seq|isbn|barcode",
    ),
    Label.AMOUNT: (
        "금액|보험료|환급금|보험금(?= ?[:은이]? ?\\d)|한도|잔액|합계"
        "|총액|원금|지급액|납입액|가격|건수",
        "amount|amt|premium|balance|total|price|sum|limit|fee|count|bytes|krw|usd"
        "|(?:account|surrender|face|cash) value|benefit",
    ),
    Label.TIME: (
        "(?:계약|가입|청구|접수|지급|만기|개시|납입|사고|입원|퇴원|진단|수술|발급|만료|등록|처리"
        "|해지|발생|기준|작성|신청|시행|입사|변경|시작|종료"
        "|체결|청약|부활|실효|전환|갱신|완납|판매|개정|결제|이체|승인)일자?"
        "|일시|날짜|일자|기간|시각",
        "date|dt|ymd|time(?:stamp)?|epoch|ts|(?:created|updated|paid|expires) at",
    ),
}
_GAP = "[ _-]?"


def _spaced(words: str) -> str:
    return words.replace(" ?", r"\s?").replace(" ", _GAP)


def label_pattern(label: Label) -> str:
    """A regular expression for the label's words, to be used without regard to case."""
    korean, english = map(_spaced, _WORDS[label])
    # The edge of an English word is also where camelCase changes case.
    start = "(?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    end = "(?-i:(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    return f"{korean}|{start}(?:{english}){end}"


_KOREAN = re.compile("|".join(f"(?P<{k}>{_spaced(words[0])})" for k, words in _WORDS.items()))
_ENGLISH = re.compile(
    "(?<![a-z])(?=[a-z2])(?:"
    + "|".join(f"(?P<{k}>{_spaced(words[1])})" for k, words in _WORDS.items())
    + ")(?:s|no)?(?![a-z])"
)
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")


def find_labels(text: str) -> list[tuple[Label, str]]:
    """The labels in a short text, last first, each with the text that follows it."""
    text = _CAMEL_HUMP.sub(" ", text).lower()
    found = list(_ENGLISH.finditer(text))
    if not text.isascii():
        found = sorted([*found, *_KOREAN.finditer(text)], key=re.Match.end)
    return [(Label(str(match.lastgroup)), text[match.end() :]) for match in reversed(found)]
