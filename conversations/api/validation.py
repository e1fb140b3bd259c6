"""Checking a value against a client's schema, whose patterns can't be trusted to end in `re`."""

from collections.abc import Callable, Iterator
from datetime import datetime, time
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from tools.definition import InvalidArguments, Schema

# A compiled pattern can take 10 MB.
MAX_PATTERNS = 32
MOST_FAULTS_TOLD = 10


def checker(schema: Schema) -> Callable[[Any], Any]:
    """For a schema with no `$ref` left in it."""
    validator = _validator_class()(schema)

    def check(value: Any) -> Any:
        if faults := list(islice(validator.iter_errors(value), MOST_FAULTS_TOLD)):
            raise InvalidArguments("; ".join(f"{f.json_path}: {f.message[:300]}" for f in faults))
        return value

    return check


@cache
def _validator_class() -> Callable[[Schema], Any]:
    import jsonschema

    def pattern(_validator: Any, wanted: str, value: Any, _schema: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not _compiled(wanted).isinstance_python(value):
            yield jsonschema.ValidationError(f"{value[:100]!r} does not match {wanted}")

    def multiple_of(_validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Exception]:
        # As they were written: in binary, 19.99 is no multiple of 0.01.
        if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
            yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")

    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    formats.checks("date-time", ValueError)(partial(_is_read_by, datetime.fromisoformat))
    formats.checks("time", ValueError)(partial(_is_read_by, time.fromisoformat))
    extend: Callable[..., Any] = jsonschema.validators.extend
    own = extend(jsonschema.Draft202012Validator, {"pattern": pattern, "multipleOf": multiple_of})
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
