"""Chats for fine-tuning a language model. What the user says is the text, and the last answer is the label."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from benchbox.data.readers.formats.annotations import Record, records_in, without
from benchbox.data.readers.options import LABEL_NAMES, Options, fold
from benchbox.data.readers.strings import spell

_TURN_LISTS = ("messages", "conversations", "conversation", "contents", "prompt", "completion")
_USER = {"user", "human"}
_ASSISTANT = {"assistant", "gpt", "model", "chatbot"}
_ALPACA = ("instruction", "input", "output")


@dataclass(frozen=True)
class Turn:
    is_answer: bool
    text: str


def recognises(record: Record) -> bool:
    return bool(_turns(record))


def convert(records: list[Record], options: Options) -> list[Record]:
    chats = [_turns(record) for record in records]
    labels = {turns[-1].text.strip() for turns in chats if turns and turns[-1].is_answer}
    rows = []
    for record, turns in zip(records, chats, strict=True):
        fields = without(record, *_TURN_LISTS, "system", "systemInstruction", "tools")
        answer = turns.pop().text if turns and turns[-1].is_answer else None
        has_own_label = any(fold(name) in ("label", "labels") for name in fields)
        rows.append(fields | {"text": _question(turns, labels)} | ({} if has_own_label else {"label": _label(answer)}))
    return rows


def _turns(record: Record) -> list[Turn]:
    """The turns of the user and the assistant, without those of the system and its tools."""
    if all(isinstance(record.get(key), str) for key in _ALPACA):
        return [
            Turn(is_answer=False, text=record["input"] or record["instruction"]),
            Turn(is_answer=True, text=record["output"]),
        ]
    turns = []
    for message in (each for key in _TURN_LISTS for each in records_in(record.get(key))):
        role = str(message.get("role") or message.get("from") or message.get("author")).lower()
        text = _content(message.get("content") or message.get("value") or message.get("parts"))
        if role in _USER or (role in _ASSISTANT and text):
            turns.append(Turn(role in _ASSISTANT, text))
    return turns


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in records_in(content) if part.get("text"))
    return spell(content) or ""


def _question(turns: list[Turn], labels: set[str]) -> str:
    """What the user said after the last worked example, which is a turn that was answered with a label."""
    said: list[str] = []
    for turn in turns:
        if not turn.is_answer:
            said.append(turn.text)
        elif turn.text.strip() in labels or (len(turn.text.split()) == 1 and turn.text[-1].isalnum()):
            said.clear()
    return "\n".join(said)


def _label(answer: str | None) -> str | None:
    """The answer, or the label inside one such as `{"label": "billing", "reason": ...}`."""
    if answer and answer.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = json.loads(answer)
            labels = [value for name, value in fields.items() if len(fields) == 1 or fold(name) in LABEL_NAMES]
            return spell(labels[0]) if len(labels) == 1 else answer
    return answer
