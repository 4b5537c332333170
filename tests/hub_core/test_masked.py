import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_only_the_pii_gateway_makes_masked_text():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["mypy"]["files"]
    makers = {
        package
        for package in packages
        for path in (ROOT / package).rglob("*.py")
        if re.search(r"\bMasked(Json)?\(|cast\(\W*Masked", path.read_text("utf-8"))
    }
    assert makers == {"pii_gateway"}
