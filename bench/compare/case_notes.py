"""Writes a call centre's made-up case notes, in which hardly a sentence stands twice."""

import re
from random import Random

from bench.compare import people

_OPENINGS = (
    "{date} {name} 고객님이 {channel} {matter} 건을 문의하셨고, 회신 번호는 {phone} 입니다.",
    "{date} 계약자 {name} 님(주민등록번호 {rrn})의 {product} {matter} 요청을 {channel} 받았습니다.",
    "{date} 피보험자 {name} 님께서 {matter} 결과를 {email} 주소나 {phone} 번호로 받으십니다.",
    "{date} {product} 가입자 {name} 고객님과 {phone} 번호로 통화하여 {matter} 절차를 알렸습니다.",
)
_SENTENCES = (
    "{because} {team}에서 {paper} 원본을 {days}일 안에 다시 보내 달라고 {told}.",
    "{product}의 월 보험료는 {amount}원이며, {date}부터 {matter} 내용이 반영된다고 {told}.",
    "{when} {channel} 제출한 {paper} 사본은 {because} {team}에서 {state}.",
    "예상 지급액 {amount}원은 약관 제{days}조에 따라 {when} 산정한 것으로, 현재 {state}.",
    "{because} {matter} 처리가 {days}일가량 늦어질 수 있다는 점을 {when} {told}.",
    "고객은 {product} 대신 다른 상품으로 바꾸면 {amount}원을 아낄 수 있는지 {when} 물으셨습니다.",
    "{team} 의견으로는 {paper} 외에 자료가 없어도 {date}까지 {matter} 업무를 마칠 수 있습니다.",
    "{when} 본인 확인을 거친 뒤 {product} {matter} 이력 {days}건을 살펴보았고, 나머지는 {state}.",
    "{matter} 관련 불만이 이어지면 {team} 책임자가 {date}에 {channel} 직접 답변하겠다고 {told}.",
    "자동이체가 {days}일에 실패해 미납액 {amount}원이 생겼으며, {because} {state}.",
)
_CHOICES = {
    "channel": "전화로|모바일 앱으로|지점 창구에서|홈페이지에서|우편으로|팩스로|채팅 상담으로",
    "matter": "보험금 청구|수익자 변경|중도 인출|계약 부활|약관 대출|납입 유예|감액 완납|만기 환급|"
    "청약 철회|특약 추가|배당금 수령|증권 재발행|연금 개시|갱신 거절|펀드 변경",
    "product": "종신보험|정기보험|변액연금|실손의료보험|어린이보험|저축보험|간병보험|상해보험",
    "team": "보상심사팀|계약관리팀|소비자보호팀|언더라이팅 부서|수납 담당 부서|법무팀|콜센터",
    "paper": "청구서|위임장|가족관계증명서|통장 사본|진료비 영수증|신분증|인감증명서|동의서",
    "because": "서명이 빠져|글씨가 흐릿해서|접수가 몰려|전산 점검 때문에|금액이 서로 달라|"
    "유효 기간이 지나|심사 기준이 바뀌어|담당자가 교체되어|중복 접수가 의심되어",
    "when": "오늘 오전에|어제 오후에|지난주에|이달 초에|상담을 마치기 전에|점심 무렵에|지난 분기에",
    "state": "검토하고 있습니다|보류된 상태입니다|결재를 기다리고 있습니다|재심사에 들어갔습니다|"
    "보완을 요청해 두었습니다|정상적으로 종결되었습니다",
    "told": "안내했습니다|말씀드렸습니다|문자로 알렸습니다|설명했습니다|약속했습니다|전달했습니다",
}
_PERSONAL = {"name": people.name, "phone": people.phone, "rrn": people.rrn, "email": people.email}


def write(random: Random, chars: int) -> tuple[str, list[str]]:
    """Returns exactly `chars` characters, and the personal values in them."""
    planted: list[str] = []

    def fill(slot: re.Match[str]) -> str:
        match slot[1]:
            case "date":
                return f"{random.randint(1, 12)}월 {random.randint(1, 28)}일"
            case "days":
                return str(random.randint(2, 28))
            case "amount":
                return f"{random.randint(100, 90_000) * 100:,}"
            case kind if kind in _PERSONAL:
                planted.append(_PERSONAL[kind](random))
                return planted[-1]
        return random.choice(_CHOICES[slot[1]].split("|"))

    def sentences(*patterns: str) -> str:
        return re.sub(r"\{(\w+)\}", fill, " ".join(patterns))

    # The text is cut within the closing sentences, which hold no personal value.
    closing = sentences(*_SENTENCES, *_SENTENCES)
    text = ""
    while len(text) + len(closing) < chars:
        body = random.sample(_SENTENCES, random.randint(3, 7))
        text += sentences(random.choice(_OPENINGS), *body) + "\n"
    return (text + closing)[:chars], planted
