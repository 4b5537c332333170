"""The files of a new pod or tool, as text by path. Nothing here touches the disk."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from hub_core.manifest import MAX_TOOL_NAME, RoutingType, Slug
from hub_core.wire import StrictModel

_TEMPLATES = Path(__file__).with_name("templates")
SAMPLE_INTERFACE = "SMP00000001"

Files = Mapping[str, str]


def _words(use_case: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])[0-9]*|[A-Z][a-z0-9]+", use_case)]


def _is_use_case(name: str) -> str:
    if not re.fullmatch("[A-Z][A-Za-z0-9]*", name) or len(_words(name)) < 2:
        raise ValueError("must be a service and an action in PascalCase, such as CaseSearch")
    return name


def package_of(pod: str) -> str:
    return f"{_snake(pod)}_pod"


class NewTool(StrictModel):
    pod: Slug
    domain: Slug
    use_case: Annotated[str, AfterValidator(_is_use_case)]
    routing: RoutingType = "MCI"
    category_key: Slug | None = None
    interface_id: Annotated[str, StringConstraints(pattern="^[A-Z][A-Z0-9]{2,15}$")] = (
        SAMPLE_INTERFACE
    )
    writes: bool = False

    @model_validator(mode="after")
    def _has_a_usable_name(self) -> Self:
        if len(self.name) > MAX_TOOL_NAME:
            raise ValueError(f"the tool's name would be longer than {MAX_TOOL_NAME} characters")
        if self.domain == "pod":
            raise ValueError("the domain's folder would hide pod.py; choose another domain")
        return self

    @property
    def name(self) -> str:
        *service, action = _words(self.use_case)
        return f"{self.pod}.{self.domain}.{'-'.join(service)}.{action}"

    def files(self, package: str | None = None) -> Files:
        """`package` is the pod's import path, if it is not the one that a scaffolded pod has."""
        package, words = package or package_of(self.pod), _words(self.use_case)
        values = {
            "package": package,
            "name": self.name,
            "title": " ".join(words).capitalize(),
            "routing": self.routing,
            "bus": self.routing.lower(),
            "category_key": self.category_key or self.domain,
            "permission": f"{self.domain}:{'write' if self.writes else 'read'}",
            "hint": "requires_approval" if self.writes else "read_only",
            "read_only": str(not self.writes),
            "interface": self.interface_id,
        }
        code = _render("direct" if self.routing == "DIRECT" else "tool", values)
        domain, own = _snake(self.domain), "_".join(words)
        folder = f"{package.replace('.', '/')}/{domain}"
        return {
            f"tests/test_{_snake(self.pod)}_{domain}_{own}.py": code.pop("test.py"),
            f"{folder}/__init__.py": "",
            f"{folder}/{own}/__init__.py": "",
            **{f"{folder}/{own}/{name}": text for name, text in code.items()},
        }


class NewPod(StrictModel):
    pod: Slug
    publisher: Slug | None = None
    category_key: Slug | None = None

    def files(self) -> Files:
        """A project of its own, with one sample tool that the MCI mock answers."""
        package = package_of(self.pod)
        values = {"pod": self.pod, "package": package, "publisher": self.publisher or self.pod}
        project = _render("pod", values)
        sample = NewTool(
            pod=self.pod,
            domain="sample",
            use_case="RecordCount",
            category_key=self.category_key or self.pod,
        )
        return {
            f"{package}/__init__.py": "",
            f"{package}/pod.py": project.pop("pod.py"),
            ".gitignore": project.pop("gitignore"),
            **project,
            **sample.files(),
        }


def archive(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path, text in sorted(files.items()):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            zipped.writestr(entry, text)
    return buffer.getvalue()


def _snake(slug: str) -> str:
    return slug.replace("-", "_")


def _render(folder: str, values: Mapping[str, str]) -> dict[str, str]:
    return {
        path.stem: Template(path.read_text("utf-8")).substitute(values)
        for path in sorted((_TEMPLATES / folder).glob("*.tmpl"))
    }
