"""Checking a value against a JSON schema."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import Any

from tools.definition import InvalidArguments, Schema

MOST_FAULTS_TOLD = 10


@cache
def usual_validator() -> Any:
    import jsonschema

    def multiple_of(_validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Exception]:
        # As they were written: in binary, 19.99 is no multiple of 0.01.
        if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
            yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")

    extend: Callable[..., Any] = jsonschema.validators.extend
    return extend(jsonschema.Draft202012Validator, {"multipleOf": multiple_of})


def schema_binder(
    schema: Schema, validator_class: Callable[[], Any] = usual_validator, whole: str = "arguments"
) -> Callable[[Any], Any]:
    """`Tool.bind` for a tool that has a JSON schema instead of a signature."""

    def bind(value: Any) -> Any:
        import referencing

        # An empty registry, or a `$ref` to a URL would be fetched.
        validator = validator_class()(schema, registry=referencing.Registry())
        faults = [
            f"{'.'.join(map(str, fault.absolute_path)) or whole}: {fault.message[:300]}"
            for fault in islice(validator.iter_errors(value), MOST_FAULTS_TOLD)
        ]
        if faults:
            raise InvalidArguments("; ".join(faults))
        return value

    return bind
