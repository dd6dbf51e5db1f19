"""An SVG chart of every ratio target, turned so that longer to the right is better for lull."""

import math
from collections.abc import Sequence
from html import escape

from suite.rounds import Result, Verdict

_WIDTH, _ROW, _TOP = 980, 17, 78
_CENTRE, _DOUBLING = 660, 80  # where a ratio of 1 stands, and the pixels for each factor of two
_LEAST, _MOST = 0.25, 8.0
_MET, _MISSED = "#2b7bba", "#e08a1e"


def _x(advantage: float) -> float:
    return round(_CENTRE + _DOUBLING * math.log2(min(max(advantage, _LEAST), _MOST)), 1)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _row(y: int, verdict: Verdict) -> list[str]:
    def advantage(ratio: float) -> float:
        if verdict.metric.higher_is_better:
            return ratio
        return 1 / ratio if ratio else math.inf

    value = verdict.value
    low, median, high, bound = map(advantage, (value.low, value.median, value.high, verdict.bound))
    return [
        _text(170, y + 4, f"{verdict.metric.label}, {verdict.subject} vs {verdict.against}"),
        _line(_CENTRE, y, _x(median), y, _MET if verdict.met else _MISSED, 11),
        _line(_x(low), y, _x(high), y, "#222"),
        _line(_x(bound), y - 7, _x(bound), y + 7, "#222", 2),
        _text(_WIDTH - 10, y + 4, f"{median:.2f}×",
              f'text-anchor="end" fill="{_MET if verdict.met else _MISSED}"'),
    ]


def chart(results: Sequence[Result]) -> str:
    rows: list[str] = []
    y = _TOP
    for result in results:
        verdicts = [verdict for verdict in result.verdicts() if verdict.against]
        if not verdicts:
            continue
        rows += [_line(10, y - 11, _WIDTH - 10, y - 11, "#e4e4e4"),
                 _text(10, y + 4, result.case.name, 'font-weight="bold"')]
        for verdict in verdicts:
            rows += _row(y, verdict)
            y += _ROW
        y += 5
    grid = []
    for tick in (_LEAST, 0.5, 1, 2, 4, _MOST):
        grid += [_line(_x(tick), _TOP - 11, _x(tick), y - 11, "#888" if tick == 1 else "#e4e4e4"),
                 _text(_x(tick), _TOP - 16, f"{tick:g}×", 'text-anchor="middle"')]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" '
        f'viewBox="0 0 {_WIDTH} {y}" font-family="sans-serif" font-size="11" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(10, 22, "How many times better lull is: right of 1× it is ahead",
              'font-size="15" font-weight="bold"'),
        _text(10, 40, "Bar: median of paired rounds, blue if the target is met and orange if it is "
              "missed. Thin line: quartiles. Upright mark: the target."),
        *grid, *rows, "</svg>\n",
    ])
