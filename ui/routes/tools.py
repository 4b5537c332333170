"""The admin's page. Its scripts use the admin API alone."""

from fastapi import APIRouter

from ui.pages import Pages
from ui.places import TOOLS


def tools_page_routes(pages: Pages, *, is_local: bool) -> APIRouter:
    """Only a local run has drills and pod consoles."""
    router = APIRouter()
    pages.serve(router, TOOLS, lambda viewer: {"is_local": is_local})
    return router
