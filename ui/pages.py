"""Draws a page inside the shell, under the content security policy."""

from collections.abc import Callable, Mapping

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from hub_core.errors import UnavailableError
from hub_core.principal import Principal
from ui.demo import Demo
from ui.languages import language_of, load_messages
from ui.places import Place, places_of
from ui.sessions import BrowserSessions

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
    def __init__(self, demo: Demo | None, sessions: BrowserSessions) -> None:
        self._sessions = sessions
        self._demo_people = list(demo.people) if demo else []
        self._messages = load_messages()
        self._templates = Environment(
            loader=PackageLoader("ui"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def serve(
        self,
        router: APIRouter,
        place: Place,
        values: Callable[[Principal], Mapping[str, object]] = lambda viewer: {},
    ) -> None:
        """The cookie alone opens a page, so it holds no record: its scripts fetch those."""

        @router.get(place.path)
        async def page(request: Request) -> Response:
            try:
                viewer = await self._sessions.viewer_of(request)
            except UnavailableError as error:
                return self.draw(request, "unavailable.html", status=error.status)
            if not viewer:
                return RedirectResponse(
                    "/sign-in" if place.path == "/" else f"/sign-in?next={place.path}", 303
                )
            if not place.is_open_to(viewer):
                return RedirectResponse(places_of(viewer)[0].path, 303)
            return self.draw(request, f"{place.name}.html", viewer, 200, **values(viewer))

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
            places=places_of(viewer) if viewer else [],
            path=request.url.path,
            demo_people=self._demo_people,
            **values,
        )
        return HTMLResponse(html, status, _HEADERS)
