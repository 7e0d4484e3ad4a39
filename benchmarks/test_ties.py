"""Ties among many equal pipelines. The time should grow in step with their number."""

import numpy as np
import pytest

from benchbox._utils.statistics import SIGNIFICANCE, Rivals, Score


@pytest.mark.parametrize("pipelines", [139, 1000, 4000])
def test_ties(benchmark, pipelines):
    generator = np.random.default_rng(0)
    scores = [Score.of_mean(generator.random(5000) < 0.8) for _ in range(pipelines)]
    benchmark.group = "ties on 5,000 rows"
    p_values = benchmark.pedantic(lambda: list(map(Rivals(scores).p_value, scores)), rounds=3)
    assert np.mean(np.array(p_values) < SIGNIFICANCE) < 0.1
