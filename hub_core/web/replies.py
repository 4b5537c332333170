"""Every HTTP error is `{"error": {"code", "message"}}`, and none quotes its input."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hub_core.errors import BadRequestError, HubError, UnauthenticatedError

BODY_FAULT = "axhub.body_fault"
"""In a request's scope: why its body was taken away."""


def error_response(error: HubError) -> JSONResponse:
    headers = {}
    if isinstance(error, UnauthenticatedError):
        headers["WWW-Authenticate"] = "Bearer"
    if error.retry_after is not None:
        headers["Retry-After"] = str(error.retry_after)
    return JSONResponse(error_body(error.code, error.message), error.status, headers)


def error_body(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


def _describe(detail: dict[str, Any]) -> str:
    if isinstance(detail.get("input"), bytes):
        return "the body must be sent with Content-Type: application/json"
    if detail["type"] == "extra_forbidden":
        return "the request has a field that this route does not take"
    # Deeper parts of the location can be keys that the caller chose.
    return f"{detail['loc'][:2][-1]}: {detail['msg'].removeprefix('Value error, ')}"


def install_error_replies(app: FastAPI) -> None:
    @app.exception_handler(HubError)
    async def refused(_: Request, error: HubError) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if fault := request.scope.get(BODY_FAULT):
            return error_response(fault)
        causes = dict.fromkeys(_describe(detail) for detail in error.errors()[:5])
        return error_response(BadRequestError("INVALID_REQUEST", "; ".join(causes)))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        status = HTTPStatus(error.status_code)
        return JSONResponse(error_body(status.name, status.phrase), status, error.headers)
