"""`GET /metrics`, for a scraper that has its key, or an admin."""

import asyncio
import hmac

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from pydantic import SecretStr

from gateway.auth import Authenticator


def metrics_routes(
    auth: Authenticator, registry: CollectorRegistry, key: SecretStr | None
) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def is_scraper(request: Request) -> bool:
        """Needs no store, so that an outage can be seen."""
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if key is None or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(offered.strip().encode(), key.get_secret_value().encode())

    @router.get("/metrics")
    async def read_metrics(request: Request) -> Response:
        if not is_scraper(request):
            await auth.admin(request)
        text = await asyncio.to_thread(generate_latest, registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
