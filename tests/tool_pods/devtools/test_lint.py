import pytest
from typer.testing import CliRunner

from axhub.cli import build_cli
from tool_pods.devtools.lint import lint

TOOLS = """\
from tool_pods import sdk
from tool_pods.sdk import Pod, tool as declare
pod = Pod("shop", publisher="p", groups=[])
NAME = "shop.cart.line-item.add"
class Group:
    @declare(NAME)
    def a(self): ...
    @sdk.tool(name="shop.cart.line-item.add")
    def b(self): ...
    @declare("shop.Cart.item_add")
    def c(self): ...
    @declare("bank.cart.item.add")
    def d(self): ...
    @declare(f"{NAME}s")
    def e(self): ...
"""


def findings(folder, source, encoding="utf-8"):
    (folder / "code.py").write_bytes(source.encode(encoding))
    return {finding.line: finding.message for finding in lint([folder, folder / "code.py"])[1]}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_bad_and_duplicate_names_are_found_with_their_lines(tmp_path, encoding, newline):
    found = findings(tmp_path, TOOLS.replace("\n", newline), encoding)
    assert found.keys() == {8, 10, 12, 14}
    assert found[8].endswith("code.py:6")
    assert "pod.domain.service.action" in found[10]
    assert "its pod's name, shop" in found[12]


@pytest.mark.parametrize(
    ("field", "kind"),
    [
        ("rrn: str", "RRN"),
        ("home_phone_no: str | None = None", "PHONE"),
        ("emailAddress: str", "EMAIL"),
        ("addresses: list[Text]", "ADDRESS"),
        ("birth_date: datetime.date", "BIRTHDATE"),
        ("beneficiary_name: str", "PERSON"),
        ("account_no: int", "ACCOUNT"),
        ("name: str", "PERSON"),
        ("name: str  # not-personal", None),
        ("rrn: Rrn | None", None),
        ("phone: Mobile", None),
        ("address: Annotated[str, Embeds('ADDRESS')]", None),
        ("address: Postal", None),
        ("has_phone: bool", None),
        ("product_name: str", None),
        ("account_type: str", None),
        ("hotel: str", None),
        ("phone: 'str | None'", "PHONE"),
        ("phone: Annotated[str, Field(title='Phone')]", "PHONE"),
        ("value: str = Field(alias='custNm')", "PERSON"),
        ("account_holder: str", "PERSON"),
        ("brth_dt: str", "BIRTHDATE"),
        ("ip_address: str", None),
        ("name: ClassVar[str] = 'x'", None),
        ("card: Literal['date', 'int']", None),
    ],
)
def test_a_field_that_looks_personal_needs_a_mark(tmp_path, field, kind):
    source = (
        "Text = Annotated[str, Field()]\nMobile = Annotated[Personal, Pii('PHONE')]\n"
        f"class Child(Base):\n    {field}\nclass Base(Dto): ...\nclass Other:\n    rrn: str\n"
    )
    found = findings(tmp_path, source)
    assert [(line, message.split()[3]) for line, message in found.items()] == [(4, kind)] * bool(
        kind
    )


def test_the_command_fails_on_a_problem_and_on_finding_nothing(tmp_path):
    def run():
        return CliRunner().invoke(build_cli(), ["tools", "lint", str(tmp_path)])

    assert "no @tool" in str(run().exception)
    (tmp_path / "broken.py").write_text("\ndef (")
    assert (run().exit_code, "broken.py:2: this is not valid Python" in run().output) == (1, True)


PROJECT = {
    "__init__.py": "from .shared import Base as Common",
    "shared.py": "class Base(Dto, Generic[T]): ...\nclass Row(Dto): ...\nEmail = str",
    "legacy.py": "class Row(LegacyDto): ...\nclass Wide(Row):\n  rrn: str",
    "marks.py": "Mobile = Annotated[Personal, Pii('PHONE')]",
    "plain.py": "Mobile = str",
    "marked.py": "from shop.marks import *\nclass A(Dto):\n  phone: Mobile",
    "unmarked.py": "from . import plain\nclass B(Dto):\n  phone: plain.Mobile",
    "renamed.py": "from shop import Common\nclass C(Common[int]):\n  rrn: str",
    "dotted.py": "import shop.shared\nclass D(shop.shared.Row):\n  email: shop.shared.Email",
    "held.py": "class E(BaseModel):\n  rrn: str\nclass F(Dto):\n  rows: list[E]",
    "mixed.py": "class G:\n  rrn: str\nclass H(G, Dto): ...",
    "build/item/use_cases.py": "class I(Dto):\n  rrn: str",
    "tests/test_it.py": "class J(Dto):\n  rrn: str",
}


def test_a_name_means_what_its_own_module_imports(tmp_path):
    for name, source in PROJECT.items():
        path = tmp_path / "shop" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    assert {finding.message[0] for finding in lint([tmp_path])[1]} == set("BCDEGI")
