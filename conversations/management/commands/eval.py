"""`callboard eval`: score a model's tool calls, beside a plain loop."""

import asyncio
import contextlib
import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from conversations.backends.protocol import BackendError
from conversations.backends.routing import backend_for
from conversations.database import in_database
from conversations.evaluation import bfcl, report, suites
from conversations.evaluation.cases import EvaluationError
from conversations.evaluation.report import Result, Score
from conversations.provisioning import model_list, ollama_process


class Command(BaseCommand):
    help = "Score a model through the real turn loop, beside a plain loop. No tool is run."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--model", help="default: the default model")
        add("--suite", action="append", choices=suites.SUITES, help="repeat it; default: all")
        add(
            "--loop",
            action="append",
            choices=suites.LOOPS,
            help="repeat it; default: all that apply",
        )
        add("--cases", type=int, default=60, help="at most this many a suite (default: 60)")
        add("--skip", type=int, default=0, help="leave out this many at a suite's start")
        add("--split", choices=bfcl.REMAINDERS, default="report", help="which of BFCL's cases")
        add("--no-cache", action="store_true", help="ask the model even what it has answered")
        add("--details", type=Path, metavar="FILE", help="write each result, as JSON Lines")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["cases"] < 1 or options["skip"] < 0:
            raise CommandError("--cases must be at least 1, and --skip at least 0.")
        scores: list[Score] = []
        try:
            asyncio.run(self._evaluate(scores, options))
        except (BackendError, EvaluationError) as error:
            raise CommandError(error) from error
        except KeyboardInterrupt:
            raise CommandError("Stopped. The next run goes on from the cached replies.") from None
        finally:
            self._report([score for score in scores if score.results], options["details"])

    async def _evaluate(self, scores: list[Score], options: dict[str, Any]) -> None:
        cache = None if options["no_cache"] else Path(settings.DATA_DIR, "evaluation", "replies")
        try:
            await ollama_process.ensure_running()
            with contextlib.suppress(BackendError):  # The model may be on another server.
                await model_list.refresh_models()
            model = await in_database(
                model_list.find_model, User(is_superuser=True), options["model"]
            )
            if model is None:
                raise EvaluationError(f"There is no model {options['model'] or 'yet'}.")
            backend = backend_for(model, None)
            for suite in options["suite"] or suites.SUITES:
                wanted = options["split"], options["skip"] + options["cases"]
                cases = (await in_database(suites.SUITES[suite], *wanted))[options["skip"] :]
                if not cases:
                    self.stderr.write(f"{suite}: there are no cases.", style_func=str)
                for loop in options["loop"] or suites.loops_for(suite):
                    scores.append(score := Score(suite, loop))
                    results = suites.run(cases, suites.LOOPS[loop], model, backend, cache)
                    async for result in results:
                        score.results.append(result)
                        self._show_progress(score, len(cases))
        finally:
            await ollama_process.stop()

    def _show_progress(self, score: Score, total: int) -> None:
        done = len(score.results)
        line = f"{score.suite}, {score.loop}: {done} of {total}, {score.right} right"
        ending = "\r" if self.stderr.isatty() and done < total else "\n"
        self.stderr.write(line, style_func=str, ending=ending)

    def _report(self, scores: list[Score], details: Path | None) -> None:
        if scores:
            self.stdout.write(report.table(scores))
        for score in scores:
            for remark in report.remarks(score):
                self.stdout.write(remark)
        if details:
            lines = (_detail(score, result) for score in scores for result in score.results)
            details.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def _detail(score: Score, result: Result) -> dict[str, object]:
    case = result.case
    return {
        "suite": score.suite,
        "loop": score.loop,
        "case": case.name,
        "question": case.question,
        "expected": case.expected,
        "right": result.is_right,
        "prompt_tokens": result.prompt_tokens,
        **vars(result.attempt),
    }
