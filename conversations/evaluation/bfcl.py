"""Cases from the Berkeley Function Calling Leaderboard, judged by its own checker.

Its data and code (Apache-2.0) are fetched into the data folder on first use.
"""

import importlib
import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import zip_longest
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Literal

from django.conf import settings

from conversations.evaluation.cases import Attempt, Case, EvaluationError
from conversations.provisioning.private_install import fetch_commands
from tools.catalog import Entry
from tools.definition import Schema, Tool
from tools.models import CatalogTool
from tools.schema import map_children
from tools.validation import schema_binder

VERSION = "2026.3.23"
CATEGORIES = ("simple_python", "multiple", "parallel", "live_simple", "irrelevance")
TYPES = {"dict": "object", "float": "number", "tuple": "array"}

Split = Literal["tuning", "report"]
# Both have even indexes only, which leaves the odd ones for an independent check.
REMAINDERS: dict[Split, int] = {"tuning": 0, "report": 2}


@dataclass(frozen=True, eq=False)
class Item:
    category: str
    index: int
    record: dict[str, Any]
    answer: list[dict[str, Any]] | None

    @cached_property
    def entries(self) -> list[Entry]:
        return list(map(_entry, self.record["function"]))

    @property
    def is_suitable(self) -> bool:
        roles = [message["role"] for message in self.record["question"][0]]
        return roles == ["user"] and len(self.record["function"]) <= 3

    def as_case(self, tools: list[Entry]) -> Case:
        expected = [_name(name) for call in self.answer or () for name in call]
        question = self.record["question"][0][0]["content"]
        return Case(self.record["id"], question, tools, self._is_right, expected)

    def _is_right(self, attempt: Attempt) -> bool:
        if self.answer is None:
            return not (attempt.has_valid_call or attempt.error)
        checker, python = _checker()
        calls = [{name: arguments} for name, arguments in attempt.calls]
        verdict = checker(self.record["function"], calls, self.answer, python, self.category, "")
        return bool(verdict["valid"])


def few_tools(split: Split, count: int) -> list[Case]:
    """The categories in turn, each case with its own one to three tools."""
    by_category = [_shuffled(category, split) for category in CATEGORIES]
    items = [item for row in zip_longest(*by_category) for item in row if item]
    return [item.as_case(item.entries) for item in items[:count]]


def in_catalog(size: int, split: Split, count: int, helpers: list[Entry]) -> list[Case]:
    """Simple cases that share catalogs, each filled up with tools drawn from all categories."""
    by_name = {item.entries[0].row.name: item for item in _shuffled("simple_python", split)}
    items = list(by_name.values())[:count]
    pool = {
        entry.row.name: entry
        for category in CATEGORIES
        for item in _items(category)
        if item.index % 2 == 0
        for entry in item.entries
    }
    chance = random.Random(size)
    cases = []
    per_catalog = size * 3 // 4
    for start in range(0, len(items), per_catalog):
        group = items[start : start + per_catalog]
        own = {item.entries[0].row.name: item.entries[0] for item in group}
        others = [entry for name, entry in pool.items() if name not in own]
        catalog = [*own.values(), *chance.sample(others, size - len(own))]
        catalog.sort(key=lambda entry: entry.row.name)
        cases += [item.as_case(catalog + helpers) for item in group]
    return cases


def _shuffled(category: str, split: Split) -> list[Item]:
    items = [i for i in _items(category) if i.index % 4 == REMAINDERS[split] and i.is_suitable]
    random.Random(1).shuffle(items)
    return items


@cache
def _items(category: str) -> list[Item]:
    data = folder() / "bfcl_eval" / "data"
    name = f"BFCL_v4_{category}.json"
    key = data / "possible_answer" / name
    answers = {each["id"]: each["ground_truth"] for each in _lines(key)} if key.exists() else {}
    return [
        Item(category, index, record, answers.get(record["id"]))
        for index, record in enumerate(_lines(data / name))
    ]


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _entry(function: dict[str, Any]) -> Entry:
    name, schema = _name(function["name"]), _as_json_schema(function["parameters"])
    # BFCL's tools have no code, and an evaluation runs none.
    tool = Tool(name, function["description"], schema, True, schema_binder(schema), dict)
    return Entry(CatalogTool(name=name, callable_name=name), tool)


def _name(name: str) -> str:
    return name.replace(".", "_")


def _as_json_schema(schema: Schema) -> Schema:
    schema = map_children(schema, _as_json_schema)
    kind = schema.pop("type", "any")
    if "properties" in schema:
        # As for a Python function: BFCL's checker, too, refuses a parameter that isn't declared.
        schema["additionalProperties"] = False
    return schema if kind == "any" else {"type": TYPES.get(kind, kind)} | schema


@cache
def _checker() -> tuple[Any, Any]:
    sys.path.append(str(folder()))
    # The real table imports every vendor's SDK; the checker only asks it whether dots became "_".
    table = ModuleType("bfcl_eval.constants.model_config")
    vars(table)["MODEL_CONFIG_MAPPING"] = defaultdict(
        lambda: SimpleNamespace(underscore_to_dot=True)
    )
    sys.modules[table.__name__] = table
    module = importlib.import_module("bfcl_eval.eval_checker.ast_eval.ast_checker")
    return module.ast_checker, module.Language.PYTHON


def folder() -> Path:
    target = Path(settings.DATA_DIR) / "evaluation" / f"bfcl-{VERSION}"
    if not target.is_dir():
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            fetched = Path(scratch, "fetched")
            wanted = ["--no-deps", "--target", str(fetched), f"bfcl-eval=={VERSION}"]
            for command in fetch_commands(Path(scratch), ["--only-binary", ":all:", *wanted]):
                done = subprocess.run(command, capture_output=True, text=True, errors="replace")
                if done.returncode:
                    raise EvaluationError(f"Could not fetch bfcl-eval: {done.stderr[-500:]}")
            fetched.rename(target)
    return target
