"""The callables that this process has: built-ins, drop-in files and installed packages."""

import importlib
import inspect
import logging
import pkgutil
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from django.conf import settings

from tools import builtin
from tools.definition import Tool
from tools.signature import tool_of
from tools.storable import storable

logger = logging.getLogger(__name__)

BUILT_IN = "built in"
HELPER = "helper"


@dataclass(frozen=True)
class LoadError:
    source: str
    message: str
    traceback: str = ""
    line: int | None = None
    """In a drop-in file, the line at fault."""


@dataclass(eq=False)
class Registry:
    tools: dict[str, Tool] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """Where each tool came from: BUILT_IN, HELPER, a file's name or a package's."""
    errors: list[LoadError] = field(default_factory=list)
    file_contents: dict[str, bytes] = field(default_factory=dict)
    """By source, so that a reload can tell which drop-in files have changed."""

    def add(self, source: str, holder: object) -> None:
        """Take a marked function, or every marked function of a module."""
        members = list(vars(holder).values()) if isinstance(holder, ModuleType) else [holder]
        for found in filter(None, map(tool_of, members)):
            if self.tools.setdefault(found.name, found).function is found.function:
                self.sources.setdefault(found.name, source)
            else:
                taken = f"The name {found.name} is taken ({self.sources[found.name]})."
                code = inspect.unwrap(found.function).__code__
                line = code.co_firstlineno if _is_drop_in(code.co_filename, source) else None
                self.errors.append(LoadError(source, taken, line=line))

    @property
    def helpers(self) -> set[str]:
        return {name for name, source in self.sources.items() if source == HELPER}

    @property
    def for_everyone(self) -> set[str]:
        """A file or a package can't say so of its own tools: that is for an admin to allow."""
        built_in = (name for name, source in self.sources.items() if source == BUILT_IN)
        return {name for name in built_in if self.tools[name].for_everyone}

    def changed_since(self, earlier: "Registry") -> list[str]:
        """The tools that both have, and whose file is not the same."""
        return sorted(
            name
            for name in self.tools.keys() & earlier.tools.keys()
            if self.file_contents.get(self.sources[name])
            != earlier.file_contents.get(earlier.sources[name])
        )


helper_modules: list[str] = []
"""Modules in which an app above this one keeps tools of its own."""

_lock = threading.RLock()
_current: Registry | None = None


def current() -> Registry:
    if _current is None:
        with _lock:
            return _current or reload()
    return _current


def reload() -> Registry:
    """Read every source again. Calls under way finish on the code that they started with."""
    global _current
    with _lock:
        # Or a library that was installed since the start would not be found.
        importlib.invalidate_caches()
        loaded = Registry()
        for source, load in _sources(loaded):
            try:
                loaded.add(source, load())
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # `sys.exit` in a file must not end the server.
                logger.warning("Could not load tools from %s: %r", source, error)
                loaded.errors.append(_load_error(source, error))
        _current = loaded
        return loaded


def drop_in_folder() -> Path:
    return Path(settings.DATA_DIR) / "tools"


def _is_drop_in(filename: str | None, source: str) -> bool:
    return filename == str(drop_in_folder() / source)


def _load_error(source: str, error: BaseException) -> LoadError:
    frames = traceback.extract_tb(error.__traceback__)
    places: list[tuple[str | None, int | None]] = [(f.filename, f.lineno) for f in frames]
    text = str(error)
    if isinstance(error, SyntaxError) and _is_drop_in(error.filename, source):
        places.append((error.filename, error.lineno))
        text = error.msg
    line = next((line for name, line in reversed(places) if _is_drop_in(name, source)), None)
    message = f"{type(error).__name__}: {text}".removesuffix(": ")
    trace = "".join(traceback.format_exception(error))
    return LoadError(source, storable(message), storable(trace), line or None)


def _sources(loaded: Registry) -> Iterator[tuple[str, Callable[[], object]]]:
    for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."):
        yield BUILT_IN, partial(importlib.import_module, module.name)
    for name in helper_modules:
        yield HELPER, partial(importlib.import_module, name)
    for entry in entry_points(group="callboard.tools"):
        yield f"package {entry.module}", entry.load
    for path in sorted(drop_in_folder().glob("*.py")):
        if not path.name.startswith("."):
            yield path.name, partial(_run_file, path, loaded)


def _run_file(path: Path, loaded: Registry) -> ModuleType:
    content = loaded.file_contents[path.name] = path.read_bytes()
    module = ModuleType(f"callboard_drop_in_{path.stem}")
    module.__file__ = str(path)
    # Dataclasses and pydantic look a class's module up by name.
    sys.modules[module.__name__] = module
    # Not the import system: its bytecode cache misses an edit made within the same second.
    exec(compile(content, path, "exec"), vars(module))
    return module
