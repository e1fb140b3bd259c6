"""Where a chart's marks go. Positions are percentages, so the chart stretches and its text not."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

GRID_STEPS = 2
MOST_LABELS = 4


@dataclass(frozen=True)
class Figure:
    """A number, its words, and the address of the calls behind it."""

    value: float | None
    text: str
    url: str


@dataclass(frozen=True)
class Series:
    name: str
    tone: str
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Mark:
    figure: Figure
    label: str
    x: float
    y: float

    @property
    def height(self) -> float:
        return round(100 - self.y, 2)


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    write: Callable[[float], str]
    has_bars: bool = False

    def top(self) -> float:
        """A round number that no value passes."""
        step = max([2, *(f.value or 0 for s in self.series for f in s.figures)]) / GRID_STEPS
        power = 10.0 ** math.floor(math.log10(step))
        return GRID_STEPS * power * next(n for n in (1, 2, 3, 4, 5, 6, 8, 10) if n * power >= step)

    def grid(self) -> list[tuple[float, str]]:
        shares = [step / GRID_STEPS for step in range(GRID_STEPS + 1)]
        return [(100 - 100 * share, self.write(self.top() * share)) for share in shares]

    def ticks(self) -> list[tuple[float, str]]:
        every = math.ceil(len(self.labels) / MOST_LABELS)
        return [(self._middle(n), label) for n, label in enumerate(self.labels)][::every]

    def bar_width(self) -> float:
        return round(min(70 / len(self.labels), 16), 2)

    def layers(self) -> list[tuple[Series, list[Mark], list[tuple[Mark, Mark]]]]:
        """Each series with its marks, and the lines between those of neighbouring periods."""
        top, shift, layers = self.top(), self.bar_width() / 2 if self.has_bars else 0, []
        for series in self.series:
            marks = [
                Mark(
                    f, label, round(self._middle(n) - shift, 2), round(100 - f.value / top * 100, 2)
                )
                if f.value is not None
                else None
                for n, (f, label) in enumerate(zip(series.figures, self.labels, strict=True))
            ]
            lines = [(a, b) for a, b in pairwise(marks) if a and b and not self.has_bars]
            layers.append((series, list(filter(None, marks)), lines))
        return layers

    def _middle(self, position: int) -> float:
        return round((position + 0.5) * 100 / len(self.labels), 2)
