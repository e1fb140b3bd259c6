"""Checking a value against a client's schema, whose patterns can't be trusted to end in `re`."""

from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cache, lru_cache, partial
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from tools.definition import Schema
from tools.validation import schema_binder, usual_validator

# A compiled pattern can take 10 MB.
MAX_PATTERNS = 32


def checker(schema: Schema) -> Callable[[Any], Any]:
    """For a schema with no `$ref` left in it."""
    return schema_binder(schema, _validator_class, whole="the value")


@cache
def _validator_class() -> Callable[..., Any]:
    import jsonschema

    def pattern(_validator: Any, wanted: str, value: Any, _schema: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not _compiled(wanted).isinstance_python(value):
            yield jsonschema.ValidationError(f"{value[:100]!r} does not match {wanted}")

    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    formats.checks("date-time", ValueError)(partial(_is_read_by, datetime.fromisoformat))
    formats.checks("time", ValueError)(partial(_is_read_by, time.fromisoformat))
    extend: Callable[..., Any] = jsonschema.validators.extend
    own = extend(usual_validator(), {"pattern": pattern})
    return partial(own, format_checker=formats)


def _is_read_by(read: Callable[[str], object], value: object) -> bool:
    return not isinstance(value, str) or bool(read(value))


@lru_cache(maxsize=MAX_PATTERNS)
def _compiled(pattern: str) -> SchemaValidator:
    """Rust's engine takes linear time. A pattern that it lacks the means for lets all through."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return SchemaValidator(core_schema.str_schema())
