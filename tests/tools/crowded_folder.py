"""Fills a folder of results with copies of its rows: `python tests/tools/crowded_folder.py results 5000`.

Each copy has a model name and scores of its own, so that all must be tested against each other, as in a large sweep.
"""

import sys
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from benchbox.results.folder import ResultsFolder


def crowd(path, rows):
    folder, generator = ResultsFolder(path), np.random.default_rng(0)
    for number, record in enumerate(islice(cycle(folder.records()), rows)):
        identity = replace(record.identity, study="sweep", model=f"copy[number={number}]")
        scores = {
            name: replace(
                score, value=score.value * generator.uniform(0.5, 1), influence=generator.permutation(score.influence)
            )
            for name, score in record.scores.items()
        }
        folder.add(replace(record, identity=identity, scores=scores))
    folder.publish()


if __name__ == "__main__":
    crowd(sys.argv[1], int(sys.argv[2]))
