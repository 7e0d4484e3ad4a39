"""Invented texts, with what each step of a pipeline made of them when it was saved. They show a later change."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.data.table import Cells
from benchbox.pipeline.pipeline import AXES, Pipeline, adapted
from benchbox.spec.features import Sequences, SideTexts, is_sparse

TOLERANCE = 1e-3
"""How far a step's numbers may move, as a share of their size. Another processor's rounding is far below it."""
TEXTS = (
    "The new report says that local prices were not rising as fast as people had feared last week.",
    "My order never came! Can't you send it again, or give me the money back? It's been 12 days...",
    "What a GREAT film: the best acting, a good story, and no dull moments :) 10/10",
    "<p>Big match <b>tonight</b> &amp; the coach #39;s plan</p><br>for the league final\\nin the city",
    "@sam_2 see https://example.org/news?id=7 (photos) [video] or mail help@example.org #tech",
    "Mice, geese and children were running; studies of cooking soups and breads went on",
    "  How do I change   the code\tof my card,\nand why is the server so slow?  ",
    "Le café était très bon, aber die Straße ist zu groß; ¿qué pasó con el niño? İstanbul cafe\u0301",
    "Это не очень хорошая новость для нас. Καλημέρα ΚΟΣΜΟΣ",
    "这个酒店的房间很不错，但是服务不太好。今日は天気がいいです。오늘 날씨가 좋아요",
    "यह किताब बहुत अच्छी है @राहुल هذا الكتاب جيد في رأيي วันนี้อาหารอร่อยมาก 😀",
    "ok",
)
Outputs = dict[str, Any]
"""What one step gave, by the name of each thing."""
_SCORING_METHODS = ("predict_proba", "decision_function")
_LABEL_SCORES = "label_scores"


def expected_outputs(pipeline: Pipeline, cells: Cells | None, tolerances: list[float]) -> list[Outputs]:
    """Run as many steps as have a tolerance, stopping before any that fails on the texts or does not repeat itself."""
    first, second = (_outputs(pipeline, list(TEXTS), cells) for _ in range(2))
    repeated = []
    with suppress(Exception):  # A plugin may be made for one sort of text. It can still be exported.
        for tolerance, once, again in zip(tolerances, first, second, strict=False):
            if not _agree(once, again, tolerance):
                break
            repeated.append(once)
    return repeated


def first_changed(
    pipeline: Pipeline, texts: list[str], cells: Cells | None, expected: list[Outputs], tolerances: list[float]
) -> str | None:
    """Name the first step that no longer gives what is expected of it."""
    found = islice(_outputs(pipeline, texts, cells), len(expected))
    compared = zip(AXES, expected, found, tolerances, strict=False)
    return next((role for role, then, now, tolerance in compared if not _agree(then, now, tolerance)), None)


def _outputs(pipeline: Pipeline, texts: list[str], cells: Cells | None) -> Iterator[Outputs]:
    """Yield what each step makes of the texts. A step runs only when its output is asked for."""
    cleaned = pipeline.clean(list(texts))
    yield {"texts": _as_array(np.array(cleaned, object))}

    features = pipeline.transformer.transform(cleaned)
    given = adapted(features, pipeline.averages, pipeline.side, cells)
    with_side = (
        {"with_side_columns": _as_array(given.side if isinstance(given, SideTexts) else given)} if pipeline.side else {}
    )
    if isinstance(features, Sequences):
        yield {"ids": features.ids.astype(str), "vectors": features.mean_vectors(), **with_side}
    else:
        yield {"features": _as_array(features), **with_side}

    model = pipeline.model
    methods = (name for name in ("predict", *_SCORING_METHODS) if hasattr(model, name))
    outputs = {name: _as_array(getattr(model, name)(given)) for name in methods}
    if "predict" in outputs and outputs["predict"].ndim == 2 and hasattr(model, "predict_with_scores"):
        scores = model.predict_with_scores(given).scores
        outputs |= {} if scores is None else {_LABEL_SCORES: _as_array(scores)}
    yield outputs


def _as_array(output: Any) -> Any:
    """Copy an output as floats, or else as strings."""
    if is_sparse(output):
        return output.tocsr().astype(float)
    array = np.asarray(output)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    return np.array([str(item) for item in array.ravel()], object).reshape(array.shape)


def _agree(then: Outputs, now: Outputs, tolerance: float) -> bool:
    if any(name not in now or now[name].shape != old.shape for name, old in then.items()):
        return False
    scores = [then[name] for name in _SCORING_METHODS if name in then]
    for name, old in then.items():
        new = now[name]
        if name == "predict" and _LABEL_SCORES in then and tolerance > TOLERANCE:
            continue  # Rounding this coarse can tip a label over its threshold, so only the scores are compared.
        if name == "predict" and scores:
            clear = _clear_rows(scores[0], tolerance)
            old, new = old[clear], new[clear]
        if not _is_close(old, new, tolerance):
            return False
    return True


def _clear_rows(scores: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    """Find the rows whose answer cannot be tipped by a change in the scores that is within the tolerance."""
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    ordered = np.sort(np.nan_to_num(scores.reshape(len(scores), -1), posinf=0, neginf=0), axis=1)[:, -2:]
    return np.asarray(ordered[:, -1] - ordered[:, 0] > 2 * tolerance * _size(scores))


def _is_close(old: Any, new: Any, tolerance: float) -> bool:
    if old.dtype != float or new.dtype != float:
        return bool(np.count_nonzero(old != new) <= tolerance * len(old))
    if not is_sparse(old) and not np.array_equal(np.isfinite(old), np.isfinite(new)):
        return False
    with np.errstate(invalid="ignore"):
        return _size(old - new) <= tolerance * _size(old)


def _size(numbers: Any) -> float:
    values = numbers.data if is_sparse(numbers) else np.asarray(numbers)
    return float(np.linalg.norm(values[np.isfinite(values)]))
