"""JSON and YAML that people wrote, read as JSON values, with each mistake placed on its line."""

import json
import re
from typing import Any

import yaml

MAX_VALUES = 2_000_000
MAX_DEPTH = 100


class DocumentError(ValueError):
    pass


class NotText(DocumentError):
    def __init__(self, line: int) -> None:
        super().__init__(f"Line {line} is not UTF-8. Save the file as UTF-8.")
        self.line = line


class _Loader(yaml.SafeLoader):
    """As YAML 1.2, which OpenAPI asks for: `no` and `2027-01-02` are text, and keys always are."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _kind, _pattern in {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "null": r"~|null|Null|NULL|",
    "int": r"[-+]?(0|[1-9]\d{0,30})",
    "float": r"[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_kind}", re.compile(rf"({_pattern})\Z"), None
    )


def decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise NotText(data.count(b"\n", 0, error.start) + 1) from None


def read(text: str) -> Any:
    text = re.sub(r"\r\n?", "\n", text)
    try:
        value = json.loads(text) if text.lstrip()[:1] in ("{", "/") else yaml.load(text, _Loader)
    except json.JSONDecodeError as error:
        raise DocumentError(f"Line {error.lineno}: {error.msg}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DocumentError(f"Line {line}: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise DocumentError(f"Line {line} has a control character.") from None
    except RecursionError:
        raise DocumentError(f"It is nested more than {MAX_DEPTH} deep.") from None
    except ValueError as error:
        raise DocumentError(f"It has a value that can't be read: {error}.") from None
    except (LookupError, AttributeError, OverflowError):  # PyYAML's, as for `!!bool maybe`.
        raise DocumentError("It has a value that doesn't fit its tag, or a bad escape.") from None
    _check_size(value)
    return value


def dump(value: Any) -> str:
    """YAML that `read` gives back as it was."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _check_size(value: Any) -> None:
    """YAML's aliases can make a few lines stand for billions of values, or for a loop."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH):
        holders = [item for item in level if isinstance(item, dict | list)]
        count += sum(map(len, holders))
        if count > MAX_VALUES:
            raise DocumentError(f"It has more than {MAX_VALUES:,} values.")
        if any(not isinstance(i, dict | list | str | int | float | None) for i in level):
            raise DocumentError("It has a YAML tag, such as !!binary, that JSON has no value for.")
        level = [c for each in holders for c in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise DocumentError(f"It is nested more than {MAX_DEPTH} deep.")
