"""Puts the web app together."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from redis.asyncio import Redis

from ui.demo import Demo
from ui.pages import Pages
from ui.routes.chat import ChatFacts, chat_page_routes
from ui.routes.sign_in import demo_sign_in_routes, sign_out_routes
from ui.sessions import BrowserSessions


class WebApp:
    def __init__(
        self, redis: Redis, facts: ChatFacts, demo: Demo | None, sessions: BrowserSessions
    ) -> None:
        self._redis = redis
        self._facts = facts
        self._demo = demo
        self.sessions = sessions

    def install(self, app: FastAPI) -> None:
        pages, sessions, demo = Pages(self._demo, self.sessions), self.sessions, self._demo
        router = APIRouter(include_in_schema=False)

        async def sign_in_page(request: Request) -> Response:
            return pages.draw(request, "sign_in.html")

        router.get("/sign-in")(sign_in_page)
        if demo:
            router.include_router(demo_sign_in_routes(sessions, demo))
        for routes in (
            sign_out_routes(sessions),
            chat_page_routes(
                pages, sessions, self._redis, self._facts, demo.starters if demo else ()
            ),
        ):
            router.include_router(routes)
        app.include_router(router)
        # The Windows registry may call scripts text/plain, which browsers refuse as modules.
        mimetypes.add_type("text/javascript", ".js")
        app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
