"""Claude, through the Messages API."""

import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

import stamina

from bot.domain.conversation import Cost, Reply, Request
from bot.domain.errors import PermanentError, TemporaryError

if TYPE_CHECKING:
    from anthropic import Anthropic

TRIES = 5
LONGEST_WAIT_SECONDS = 30.0
CACHE: Any = {"type": "ephemeral"}


class BusyError(TemporaryError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.wait = min(float(retry_after), LONGEST_WAIT_SECONDS) if retry_after.isdecimal() else None


class Claude:
    def __init__(self, model: str, api_key: str, base_url: str | None) -> None:
        self._model, self._api_key, self._base_url = model, api_key, base_url

    def reply(self, request: Request) -> Reply:
        # The SDK's own retries would sleep for any `retry-after`, past the attempt's time limit.
        retrying = stamina.RetryingCaller(attempts=TRIES, timeout=request.seconds, wait_initial=1, wait_max=16)
        return retrying(_backoff, self._send, request, time.monotonic() + request.seconds)

    @cached_property
    def _client(self) -> "Anthropic":
        import anthropic  # Takes over a second, and most repairs never need it.

        return anthropic.Anthropic(api_key=self._api_key, base_url=self._base_url, max_retries=0)

    def _send(self, request: Request, deadline: float) -> Reply:
        import anthropic

        tools: Any = request.tools
        messages: Any = request.messages
        try:
            response = self._client.messages.with_raw_response.create(
                model=self._model,
                max_tokens=request.max_tokens,
                # One cache point that every incident shares, and one that follows the conversation.
                system=[{"type": "text", "text": request.system, "cache_control": CACHE}],
                cache_control=CACHE,
                tools=tools,
                messages=messages,
                timeout=max(deadline - time.monotonic(), 1),
            )
            return _reply(anthropic.types.Message.model_validate_json(response.read()))
        except anthropic.APIConnectionError as error:
            raise BusyError(f"the model could not be reached: {error}") from error
        except anthropic.APIStatusError as error:
            message = f"the model's API answered {error.status_code}: {error.message}"
            if error.status_code in (408, 409, 429) or error.status_code >= 500:
                raise BusyError(message, error.response.headers.get("retry-after", "")) from error
            raise PermanentError(message) from error
        except ValueError as error:
            raise PermanentError("the model's API answered with something that is not a message") from error


def _reply(message: Any) -> Reply:
    usage = message.usage
    cached = usage.cache_read_input_tokens or 0
    return Reply(
        content=[block.to_dict(mode="json") for block in message.content],
        stop_reason=message.stop_reason or "end_turn",
        cost=Cost(
            model_calls=1,
            input_tokens=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
            cached_tokens=cached,
            output_tokens=usage.output_tokens,
        ),
    )


def _backoff(error: BaseException) -> bool | float:
    return isinstance(error, BusyError) and (True if error.wait is None else error.wait)
