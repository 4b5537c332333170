"""Draws a page inside the shell, under the content security policy."""

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from hub_core.principal import Principal
from ui.demo import Demo
from ui.languages import language_of, load_messages

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses `innerHTML` and its relatives.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
}


class Pages:
    def __init__(self, demo: Demo | None) -> None:
        self._demo_people = list(demo.people) if demo else []
        self._messages = load_messages()
        self._templates = Environment(
            loader=PackageLoader("ui"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def draw(
        self,
        request: Request,
        template: str,
        viewer: Principal | None = None,
        status: int = 200,
        **values: object,
    ) -> HTMLResponse:
        language, theme = language_of(request), request.cookies.get("axhub-theme")
        html = self._templates.get_template(template).render(
            language=language,
            theme=theme if theme in ("light", "dark") else "system",
            messages=self._messages,
            words=self._messages[language],
            viewer=viewer,
            demo_people=self._demo_people,
            **values,
        )
        return HTMLResponse(html, status, _HEADERS)
