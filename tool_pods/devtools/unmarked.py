"""Finds fields of agent-facing DTOs that look personal but carry no mark."""

import ast
import re
from collections.abc import Iterator, Sequence

from pydantic.alias_generators import to_snake

from hub_core.tokens import Kind
from tool_pods.devtools.source import Finding, Module

WAIVER = "not-personal"

_PEOPLE = (
    "cust|customer|client|user|member|person|first|last|full|given|family|holder|policyholder"
    "|insured|beneficiary|owner|payee|payer|applicant|claimant|recipient|sender|employee|staff"
    "|agent|planner|counselor|handler|manager|spouse|child|parent|guardian|patient|contact"
)
_NUMBER = "(?:_?(?:no|num|number))?"
# Each is matched against the end of a field's name, so `phone_type` and `email_count` pass.
_LOOKS = {
    Kind.RRN: f"(?:rrn|rrno|ssn|jumin|resident(?:_registration|_id)?){_NUMBER}|주민(?:등록)?번호",
    Kind.PHONE: f"(?:(?:tele|cell_?)?phone|mobile|tel|fax|hp){_NUMBER}|전화(?:번호)?|연락처|휴대폰",
    Kind.EMAIL: "e_?mail(?:_addr(?:ess)?)?|이메일",
    Kind.CARD: f"card{_NUMBER}|카드번호",
    Kind.ACCOUNT: f"(?:account|acct){_NUMBER}|acno|iban|계좌(?:번호)?",
    Kind.ADDRESS: "(?:address|addr|street)(?:_line|_detail)?|주소",
    Kind.PASSPORT: f"passport{_NUMBER}|여권번호",
    Kind.DRIVER_LICENSE: f"drivers?_licen[sc]e{_NUMBER}|면허번호",
    Kind.BIRTHDATE: "birth(?:_?(?:date|day|dt))?|dob|born_on|생년월일",
    Kind.PERSON: f"^name|surname|(?:{_PEOPLE})_?(?:name|nm)|이름|성명|고객명|예금주",
}
_MARKS = frozenset(
    {
        "Pii",
        "Embeds",
        "Rrn",
        "PersonName",
        "Phone",
        "Account",
        "Email",
        "Address",
        "BirthDate",
        "Card",
    }
)
_CARRIES_DATA = frozenset({"str", "int", "date", "datetime", "Any", "object", "EmailStr"})


def unmarked_fields(modules: Sequence[Module]) -> Iterator[Finding]:
    aliases = {name: (m, value) for m in modules for name, value in m.assigned.items()}
    for module, dto in _dtos(modules):
        for field in dto.body:
            if not (isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)):
                continue
            kind, types = _looks_like(field.target.id), _types(module, field.annotation, aliases)
            text = b"".join(module.lines[field.lineno - 1 : field.end_lineno])
            is_waived = re.search(f"#.*{WAIVER}".encode(), text)
            if kind and types & _CARRIES_DATA and not (types & _MARKS or is_waived):
                yield Finding(
                    module.path,
                    field.lineno,
                    f"{dto.name}.{field.target.id} looks like {kind} but has no mark. "
                    f"Mark it, or add the comment `# {WAIVER}`",
                )


def _looks_like(field: str) -> Kind | None:
    name = to_snake(field).strip("_")
    for kind, ending in _LOOKS.items():
        if re.search(rf"(?:^|_)(?:{ending})(?:e?s|_list)?_?\d*$", name):
            return kind
    return None


def _types(
    module: Module,
    annotation: ast.expr,
    aliases: dict[str, tuple[Module, ast.expr]],
    seen: frozenset[str] = frozenset(),
) -> set[str]:
    """Every name in an annotation, through the aliases that the project defines."""
    names = {name for node in ast.walk(annotation) if (name := module.name_of(node))}
    for name in names - seen:
        alias = (module, module.assigned[name]) if name in module.assigned else aliases.get(name)
        if alias:
            names = names | _types(*alias, aliases, seen | {name})
    return names


def _dtos(modules: Sequence[Module]) -> list[tuple[Module, ast.ClassDef]]:
    classes = [(m, n) for m in modules for n in ast.walk(m.tree) if isinstance(n, ast.ClassDef)]
    names = {"Dto"}
    while True:
        dtos = [(m, c) for m, c in classes if any(m.name_of(base) in names for base in c.bases)]
        if names >= {dto.name for _, dto in dtos}:
            return dtos
        names |= {dto.name for _, dto in dtos}
