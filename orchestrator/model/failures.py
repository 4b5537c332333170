"""Every way in which a model request fails, in our own words: a provider's may quote input."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum

from orchestrator.model.interface import ModelError

LONGEST_RETRY_WAIT_SECONDS = 10


class Failure(Enum):
    """The name is the error's code, after `MODEL_`; the value is its message and `retryable`."""

    BAD_REQUEST = ("The model's provider rejected the request, for no cause that we know.", False)
    CONTEXT_EXCEEDED = ("The message or the conversation is too long for the model.", False)
    BAD_TOOLS = ("The model's provider rejected a tool, or this model takes no tools.", False)
    BAD_PARAMETER = ("The model's provider rejected a parameter of the request.", False)
    BAD_HISTORY = ("The model's provider rejected the earlier messages or their thinking.", False)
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
    BAD_JSON = ("The model's reply was not the JSON that the request asked for.", False)
    NO_CALL = ("The model did not make the call that tool_choice demands.", False)
    REPLY_TOO_LARGE = ("The model's reply passed the size limit.", False)

    def error(self) -> ModelError:
        message, retryable = self.value
        return ModelError(f"MODEL_{self.name}", message, retryable=retryable)

    def is_code_of(self, error: ModelError) -> bool:
        return error.code == f"MODEL_{self.name}"


_BY_STATUS = {
    401: Failure.AUTH,
    402: Failure.NO_CREDIT,
    403: Failure.REFUSED,
    404: Failure.NOT_FOUND,
    408: Failure.UNAVAILABLE,
    413: Failure.CONTEXT_EXCEEDED,
    424: Failure.UNAVAILABLE,
    429: Failure.RATE_LIMITED,
}
_BY_CLASS = {3: Failure.REDIRECTED, 4: Failure.BAD_REQUEST}
# Providers answer 400 for all of these failures, so only their wording tells them apart. The first
# match counts.
_BY_WORDING = {
    Failure.AUTH: r"api.?key (is )?(not valid|invalid|expired)|api_key_invalid",
    Failure.NO_CREDIT: r"credit balance|insufficient.(credit|quota|balance)",
    Failure.REFUSED: r"content.?(filter|policy|management)",
    Failure.CONTEXT_EXCEEDED: (
        r"context.(length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens"
        r"|input token count|maximum model length|max_model_len"
    ),
    Failure.NOT_FOUND: r"not a valid model|model identifier is invalid|invalid model",
    Failure.BAD_PARAMETER: r"reasoning.effort|max_(completion_|output_)?tokens|maxoutputtokens",
    Failure.BAD_HISTORY: (
        r"signature|thinking.? (or .{,24})?blocks?|reasoning_(content|details)|tool_result"
        r"|tool_?use|tool_call_id|tool_calls|must alternate|messages[.\[]\d|prefill"
    ),
    Failure.BAD_TOOLS: r"schema|\btools?\b|tool.?c(hoice|onfig)|function|grammar|--jinja",
}
_ANY_PARAMETER = (
    r"parameter|request argument|unknown (field|name)|unrecognized|extra inputs|temperature|top_p"
    r"|does not support"
)
WORDING_READ = 8000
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


def from_status(status: int, retry_after: str | None = None, wording: str = "") -> ModelError:
    """`wording` is the provider's own. It only chooses among our messages."""
    failure = _BY_STATUS.get(status) or _BY_CLASS.get(status // 100, Failure.UNAVAILABLE)
    if failure is Failure.BAD_REQUEST:
        signs = (*_BY_WORDING.items(), (Failure.BAD_PARAMETER, _ANY_PARAMETER))
        text = wording[:WORDING_READ].lower()
        failure = next((cause for cause, sign in signs if re.search(sign, text)), failure)
    error = failure.error()
    if error.retryable and retry_after:
        error.retry_after = _seconds(retry_after)
    return error


def from_error_chunk(error: object) -> ModelError:
    """The code in a chunk is an HTTP status, as a number or a string, or else a name."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    is_status = len(code) == 3 and code.isdecimal()
    return from_status(int(code) if is_status else _STATUS_BY_NAME.get(code, 502), None, str(error))


def retry_wait(error: ModelError) -> bool | float:
    """For stamina: whether to try again, or how many seconds to wait before doing so."""
    if not error.retryable:
        return False
    if Failure.TIMEOUT.is_code_of(error):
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
    is_absent = Failure.NOT_FOUND.is_code_of(error)
    return (error.retryable or is_absent) and not error.is_after_first_token
