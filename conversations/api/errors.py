"""Refusals and failures, in the shape that OpenAI's clients read."""

import logging
import math
from dataclasses import dataclass, field

from conversations.backends.protocol import (
    BackendError,
    ContextOverflow,
    QueueFull,
    ServerBusy,
    ServerDown,
)

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class ApiError(Exception):
    message: str
    param: str | None = None
    code: str | None = None
    status: int = 400
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def body(self) -> dict[str, object]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if self.status == 429 else kind
        said = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"error": said}


def invalid(param: str, why: str) -> ApiError:
    return ApiError(f"Invalid '{param}': {why}", param, "invalid_value")


def unsupported(param: str, why: str = "Callboard can't honour it.") -> ApiError:
    return ApiError(f"Unsupported '{param}': {why}", param, "unsupported_parameter")


def explain(error: BaseException) -> ApiError:
    match error:
        case ApiError():
            return error
        case ContextOverflow():
            return ApiError(str(error), "messages", "context_length_exceeded")
        case ServerDown() | ServerBusy():
            seconds = error.seconds if isinstance(error, ServerBusy) else None
            wait = {"retry-after": str(math.ceil(seconds))} if seconds else {}
            return ApiError(str(error), code="model_unavailable", status=503, headers=wait)
        case QueueFull():
            return ApiError(str(error), code="queue_full", status=503, headers={"retry-after": "1"})
        case BackendError():
            return ApiError(str(error), code="model_error", status=502)
    logger.error("An API request failed", exc_info=error)
    return ApiError("Something went wrong on the server. Its log has the details.", status=500)
