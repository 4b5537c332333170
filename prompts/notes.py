"""What the hub itself says to a client that can show only text."""

import re

_KOREAN = "승인이 필요해 아직 실행하지 않았습니다: {title}. AX Hub에서 승인 후 말씀해 주세요."
_ENGLISH = "{title} needs approval, and has not run. Once it is approved in AX Hub, write again."


def approval_note(asked: str, title: str, approval_id: str) -> str:
    """In the language of what was asked."""
    wording = _KOREAN if re.search("[가-힣]", asked) else _ENGLISH
    return f"{wording.format(title=title)} (approvalId: {approval_id})"
