"""Rows under a header that describe the columns, as Orange, Qualtrics and databases write them."""

import re

_TYPE = re.compile(
    r"(nullable\()?(string|str|text|object|category|factor|character|chr|n?(var)?char|u?int(eger)?|bigint|long|float"
    r"|double|decimal|number|numeric|bool(ean)?|date(time)?|timestamp|time|continuous|discrete|nominal|categorical)"
    r"\d*(\([\d, ]+\))?\)?|<(chr|dbl|int|fct|lgl)>",
    re.IGNORECASE,
)
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket")
_ORANGE_FLAG = re.compile(r"[cmiw]|class|meta|ignore|weight|[\w-]+=\S*")


def count_type_rows(rows: list[list[str]]) -> int:
    """How many of the first rows under a header are not data."""
    places = [place for place, row in enumerate(rows) if any(map(str.strip, row))][:2]
    first, second = [*([cell.strip() for cell in rows[place]] for place in places), [], []][:2]
    if _is_orange(first, second) or (second and all(cell.startswith('{"ImportId"') for cell in second)):
        return places[-1] + 1
    are_types = all(_TYPE.fullmatch(cell) or _ORANGE_TYPE.fullmatch(cell) for cell in first)
    return places[0] + 1 if len(first) > 1 and are_types and any(map(_TYPE.fullmatch, first)) else 0


def class_columns(rows: list[list[str]]) -> list[int]:
    """The columns that Orange's row of flags marks as the class."""
    flags = [row for row in rows if any(map(str.strip, row))][1:]
    return [column for row in flags for column, cell in enumerate(row) if {"class", "c"} & set(cell.split())]


def _is_orange(types: list[str], flags: list[str]) -> bool:
    """A discrete column may list its values in place of a type, so not every type is a known word."""
    words = " ".join(flags).split()
    known = [cell for cell in types if _ORANGE_TYPE.fullmatch(cell)]
    is_evident = len(known) == len(types) or any(len(word) > 1 for word in words)
    has_word = any(len(word) > 1 for word in known + words)
    return bool(known) and is_evident and has_word and len(types) > 1 and all(map(_ORANGE_FLAG.fullmatch, words))
