"""The review page. Its scripts fetch the records from `/api/audit`."""

from fastapi import APIRouter

from audit_log.events import Action
from hub_core.decision import Decision
from hub_core.tokens import TokenGrammar
from ui.pages import Pages
from ui.places import REVIEW


def review_page_routes(pages: Pages, grammar: TokenGrammar) -> APIRouter:
    router = APIRouter()
    values = {"actions": list(Action), "decisions": list(Decision), "grammar": grammar}
    pages.serve(router, REVIEW, lambda viewer: values)
    return router
