"""Picks the pipeline that costs least to serve, among those that tie with the best."""

from benchbox.results.rankings import Line, Ranking

_CLEARLY_FASTER = 1.5
"""A latency comes from a few calls on a busy machine, so a smaller ratio may be chance."""


def cheapest_tie(ranking: Ranking) -> Line | None:
    """Give the cheapest line that the best does not beat, or None if no such line has rivals and a latency.

    Money comes first, then the latency for one text. Of lines that cost about the same, the better one is given,
    so this is often the best line itself.
    """
    tied = [line for line in ranking.contenders if _latency(line)]
    if not tied:
        return None
    least_price = min(map(_price, tied))
    thrifty = [line for line in tied if _price(line) == least_price]
    least_latency = min(map(_latency, thrifty))
    return next(line for line in thrifty if _latency(line) < _CLEARLY_FASTER * least_latency)


def _price(line: Line) -> float:
    return line.mean("cost_per_1k") or 0


def _latency(line: Line) -> float:
    return line.mean("latency_median_ms") or 0
