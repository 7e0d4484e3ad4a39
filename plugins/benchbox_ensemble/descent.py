"""One pass of dual coordinate descent on LinearSVC's problem, for many labels at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox

Floats = NDArray[np.float32]
Integers = NDArray[np.integer[Any]]
LANES = 8
"""The processor moves this many neighbouring weights for the price of one."""


@benchbox.compiled(fastmath=True)
def descend(
    starts: Integers,
    columns: Integers,
    values: Floats,
    marks: NDArray[np.bool_],
    row_softness: Floats,
    label_softness: Floats,
    factors: Floats,
    lengths: Floats,
    order: Integers,
    duals: Floats,
    weights: Floats,
) -> float:
    """Make one pass over a CSR matrix, in place. Returns the size of its steps, which is zero at the optimum.

    A feature's weights for all the labels lie side by side, so one trip to memory serves them all. The last are the
    biases. Softness is how cheaply a row may fall inside a margin; `label_softness` has a line for the rows that lack
    each label, and one for those that have it. `factors` scale each feature's steps for each label, unless there are
    none. `lengths` are the rows' own, squared, under those factors.
    """
    width, moved, one = weights.shape[1], 0.0, np.float32(1)
    margins, steps, moving = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.uint32)
    for row in order:
        own_columns, own_values = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        _find_margins(own_columns, own_values, weights, margins)
        for k in range(marks.shape[1]):
            sign = one if marks[row, k] else -one
            soft = row_softness[row] * (label_softness[1, k] if marks[row, k] else label_softness[0, k])
            length = lengths[row, k] if len(factors) else lengths[row, 0]
            step = max((one - sign * margins[k] - soft * duals[row, k]) / (length + soft), -duals[row, k])
            duals[row, k] += step
            steps[k] = sign * step
            weights[-1, k] += sign * step
            moved += abs(step)
        count = 0  # A row is far outside most labels' margins, and moves only the others.
        for k in range(marks.shape[1]):
            moving[count] = k
            count += steps[k] != 0
        if count * LANES > width + LANES:
            _move_all(own_columns, own_values, steps, factors, weights)
        else:
            for each in range(count):
                _move_one(own_columns, own_values, steps[moving[each]], moving[each], factors, weights)
    return moved


# Columns are made unsigned below, so that none is checked for its sign.


@benchbox.compiled(fastmath=True, inline="always")
def _find_margins(columns: Integers, values: Floats, weights: Floats, margins: Floats) -> None:
    if len(margins) == 1:
        total = weights[-1, 0]
        for at in range(len(columns)):
            total += values[at] * weights[np.uint32(columns[at]), 0]
        margins[0] = total
        return
    for k in range(len(margins)):
        margins[k] = weights[-1, k]
    for group in range(len(columns) // 4):  # Four at a time, so that their trips to memory overlap.
        at = 4 * group
        a, b = np.uint32(columns[at]), np.uint32(columns[at + 1])
        c, d = np.uint32(columns[at + 2]), np.uint32(columns[at + 3])
        of_a, of_b, of_c, of_d = values[at], values[at + 1], values[at + 2], values[at + 3]
        for k in range(len(margins)):
            margins[k] += of_a * weights[a, k] + of_b * weights[b, k] + of_c * weights[c, k] + of_d * weights[d, k]
    for at in range(len(columns) // 4 * 4, len(columns)):
        column, value = np.uint32(columns[at]), values[at]
        for k in range(len(margins)):
            margins[k] += value * weights[column, k]


@benchbox.compiled(fastmath=True, inline="always")
def _move_all(columns: Integers, values: Floats, steps: Floats, factors: Floats, weights: Floats) -> None:
    for at in range(len(columns)):
        column, value = np.uint32(columns[at]), values[at]
        if len(factors):
            for k in range(len(steps)):
                weights[column, k] += value * steps[k] * factors[column, k]
        else:
            for k in range(len(steps)):
                weights[column, k] += value * steps[k]


@benchbox.compiled(fastmath=True, inline="always")
def _move_one(columns: Integers, values: Floats, step: float, label: int, factors: Floats, weights: Floats) -> None:
    for at in range(len(columns)):
        column = np.uint32(columns[at])
        weights[column, label] += values[at] * step * (factors[column, label] if len(factors) else np.float32(1))


@benchbox.compiled(fastmath=True)
def squared_lengths(starts: Integers, columns: Integers, values: Floats, factors: Floats) -> Floats:
    """Give each row's squared length, the bias included: under each label's factors, if there are any."""
    lengths = np.ones((len(starts) - 1, factors.shape[1]), np.float32)
    for row in range(len(lengths)):
        own_columns, own_values = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        for at in range(len(own_columns)):
            column, square = np.uint32(own_columns[at]), own_values[at] * own_values[at]
            if len(factors):
                for k in range(factors.shape[1]):
                    lengths[row, k] += square * factors[column, k]
            else:
                lengths[row, 0] += square
    return lengths
