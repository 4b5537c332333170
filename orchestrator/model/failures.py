"""Every way in which a model request fails, in our own words: a provider's may quote input."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum

from orchestrator.model.interface import ModelError

LONGEST_RETRY_WAIT_SECONDS = 10


class Failure(Enum):
    """The name is the error's code, after `MODEL_`; the value is its message and `retryable`."""

    BAD_REQUEST = ("The model rejected the request. The conversation may be too long.", False)
    AUTH = ("The model's provider did not accept the API key.", False)
    NO_CREDIT = ("The account with the model's provider has no credit left.", False)
    REFUSED = ("The model's provider refused this request or filtered the reply.", False)
    NOT_FOUND = ("The model was not found, or no provider meets the privacy settings.", False)
    REDIRECTED = ("The model's address redirects elsewhere, and is not followed.", False)
    RATE_LIMITED = ("The model's provider is limiting requests. Try again shortly.", True)
    UNAVAILABLE = ("The model's provider failed or could not be reached.", True)
    TIMEOUT = ("The model stayed silent for too long.", True)
    STREAM_CUT = ("The model's reply stopped before its end.", True)
    BAD_STREAM = ("The model's reply could not be read.", True)
    EMPTY_REPLY = ("The model sent an empty reply.", True)
    LENGTH_LIMIT = ("The reply was cut off at the model's length limit. Ask for less.", False)
    REPLY_TOO_LARGE = ("The model's reply passed the size limit.", False)

    def error(self) -> ModelError:
        message, retryable = self.value
        return ModelError(f"MODEL_{self.name}", message, retryable=retryable)


_BY_STATUS = {
    401: Failure.AUTH,
    402: Failure.NO_CREDIT,
    403: Failure.REFUSED,
    404: Failure.NOT_FOUND,
    408: Failure.UNAVAILABLE,
    429: Failure.RATE_LIMITED,
}
_BY_CLASS = {3: Failure.REDIRECTED, 4: Failure.BAD_REQUEST}
_STATUS_BY_NAME = {
    "context_length_exceeded": 400,
    "invalid_request_error": 400,
    "invalid_api_key": 401,
    "insufficient_quota": 402,
    "content_filter": 403,
    "content_policy_violation": 403,
    "model_not_found": 404,
    "rate_limit_exceeded": 429,
}


def from_status(status: int, retry_after: str | None = None) -> ModelError:
    error = (_BY_STATUS.get(status) or _BY_CLASS.get(status // 100, Failure.UNAVAILABLE)).error()
    if error.retryable and retry_after:
        error.retry_after = _seconds(retry_after)
    return error


def from_error_chunk(error: object) -> ModelError:
    """The code in a chunk is an HTTP status, as a number or a string, or else a name."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    is_status = len(code) == 3 and code.isdecimal()
    return from_status(int(code) if is_status else _STATUS_BY_NAME.get(code, 502))


def retry_wait(error: BaseException) -> bool | float:
    """For stamina: whether to try again, or how many seconds to wait before doing so."""
    if not isinstance(error, ModelError) or not error.retryable:
        return False
    if error.code == Failure.TIMEOUT.error().code:
        # The user has already waited as long as the operator allows.
        return False
    if not error.retry_after:
        return True
    return error.retry_after <= LONGEST_RETRY_WAIT_SECONDS and float(error.retry_after)


def _seconds(retry_after: str) -> int | None:
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(float(retry_after)))
    with suppress(ValueError, TypeError, OverflowError):
        wait = parsedate_to_datetime(retry_after) - datetime.now(UTC)
        return max(0, math.ceil(wait.total_seconds()))
    return None


def another_model_may_help(error: ModelError) -> bool:
    is_absent = error.code == Failure.NOT_FOUND.error().code
    return (error.retryable or is_absent) and not error.is_after_first_token
