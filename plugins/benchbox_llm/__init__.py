"""Language models behind any server that speaks OpenAI's chat API."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from annotated_types import Ge, Gt, Interval

import benchbox


def llm(
    model: str,
    url: str,
    instructions: str = "",
    descriptions: str | dict[Any, str] | None = None,
    shots: Annotated[int, Ge(0)] = 0,
    max_characters: Annotated[int, Gt(0)] = 8000,
    max_tokens: Annotated[int, Gt(0)] | None = None,
    reasoning_effort: str | None = None,
    input_price: Annotated[float, Ge(0)] | None = None,
    output_price: Annotated[float, Ge(0)] | None = None,
    max_cost: Annotated[float, Ge(0)] | None = None,
    max_requests: Annotated[int, Ge(0)] | None = None,
    concurrency: Annotated[int, Interval(ge=1, le=256)] = 8,
    requests_per_minute: Annotated[float, Gt(0)] = 3000,
    retries: Annotated[int, Ge(0)] = 6,
    timeout: Annotated[float, Gt(0)] = 120,
    key_variable: str | None = "OPENAI_API_KEY",
) -> Any:
    """Asks a language model for each text's label, through the OpenAI-compatible server at `url`.

    `shots` is the number of training rows shown for each label. `descriptions` says what each label means.
    Prices are for a million tokens. A run stops asking before it would pass `max_cost` or `max_requests`.
    The key is read from the environment variable that `key_variable` names.
    """
    options = locals()
    from benchbox_llm.model import LanguageModel

    return LanguageModel(**options)


def _checked_files(url: str, descriptions: object = None, **options: Any) -> list[str]:
    """List the files that the options name. This runs before a row is recorded, so it refuses bad options too."""
    _check(_is_plain_address(url), "url should be like http://localhost:8080/v1, with no key, password or query in it")
    variable = options.get("key_variable")
    is_name = variable is None or re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable)
    _check(bool(is_name), "key_variable should name an environment variable, such as MY_KEY, and not hold the key")
    priced = [options.get(name) is not None for name in ("input_price", "output_price")]
    _check(all(priced) or not any(priced), "give both input_price and output_price")
    _check(all(priced) or options.get("max_cost") is None, "max_cost needs input_price and output_price")
    return [descriptions] if isinstance(descriptions, str) else []


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and not re.search(r"[@?#\s]", url)


def _check(holds: bool, rule: str) -> None:
    if not holds:
        raise benchbox.BenchboxError(f"For the model llm, {rule}.")


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [
        benchbox.Model(
            "llm",
            llm,
            ("text",),
            also_for=("multilabel", "regress"),
            remote=True,
            requires=("filelock", "httpx2", "openai"),
            extra="llm",
            files=_checked_files,
            cost=100,
            saving=benchbox.Saving("benchbox_llm.model:LanguageModel"),
        )
    ]
