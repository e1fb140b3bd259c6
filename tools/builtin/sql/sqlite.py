"""SQLite, held to reading by its authorizer, and to its limits by a process that can be ended."""

from pathlib import Path
from typing import Any

from django.conf import settings

from tools import isolated
from tools.builtin.sql import database
from tools.builtin.sql.database import Column, Row, quoted
from tools.definition import ToolError

WORKER = Path(__file__).with_name("sqlite_worker.py")
START_SECONDS = 10


class SQLite:
    dialect = "SQLite"

    def __init__(self, path: str, seconds: float) -> None:
        self.file, self.seconds = Path(path).resolve(), seconds
        if self.file.is_relative_to(settings.DATA_DIR):
            raise ToolError(database.OWN_DATA)

    def columns(self) -> list[Column]:
        return [Column(quoted(table), *rest) for table, *rest in self._ask(None, 0)["columns"]]

    def rows(self, query: str, most: int) -> list[Row]:
        return list(self._ask(query, most)["rows"])

    def close(self) -> None:
        """Each question has its own process, so nothing is left open."""

    def _ask(self, query: str | None, most: int) -> Any:
        request = {
            "uri": f"{self.file.as_uri()}?mode=ro",
            "query": query,
            "most": most,
            "seconds": self.seconds,
            "max_value": database.MAX_VALUE_CHARACTERS,
            "max_result": database.MAX_RESULT_CHARACTERS,
            "forbidden_table": database.OWN_TABLE,
        }
        try:
            answer = isolated.run_script(WORKER, request, seconds=self.seconds + START_SECONDS)
        except TimeoutError:
            answer = {"error": "interrupted"}
        if answer.get("is_forbidden"):
            raise ToolError(database.OWN_DATA)
        if error := answer.get("error"):
            plainer = {
                "interrupted": database.TOO_SLOW.format(self.seconds),
                "string or blob too big": database.TOO_LARGE,
            }
            is_refused = "authoriz" in error
            raise ToolError(
                "Only SELECT is allowed." if is_refused else plainer.get(error, f"{error}.")
            )
        return answer
