"""Reads conversations, prompts and preference pairs from rows in the usual forms."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crawlmill.errors import UserError
from crawlmill.rows import Row, keys_of, read_rows

Value = TypeVar("Value")

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["assistant", "gpt", "bot", "model", "function_call"], "assistant"),
    **dict.fromkeys(["tool", "observation"], "tool"),
}
_PROMPTS = ("messages", "conversations", "conversation", "prompt", "instruction", "question")
_REPLIES = ("output", "completion", "response", "answer")


class Message(NamedTuple):
    role: str
    content: str
    is_learned: bool = True  # if it is the assistant's


Messages = tuple[Message, ...]


def read(paths: Sequence[Path], parse: Callable[[Row], Value]) -> Iterator[tuple[str, Value]]:
    """What `parse` makes of each row, after its file and line."""
    for path in paths:
        place = None
        for place, row in read_rows(path):
            with blamed_on(place):
                value = parse(row)
            yield place, value
        if place is None:
            raise UserError(f"{path} holds no rows")


@contextmanager
def blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def conversation(row: Row) -> Messages:
    messages, key = _opening(row), _first(row, _REPLIES)
    if key and messages[-1].role != "assistant":
        earlier = messages if "instruction" in row else _as_context(messages)
        messages = earlier + _messages(row[key], key, "assistant")
    if not any(message.role == "assistant" for message in messages):
        raise UserError(f"no message is the assistant's; {keys_of(row)}")
    return messages


def prompt(row: Row) -> Messages:
    """Without the reply, if the row has one."""
    messages = _opening(row)
    while messages and messages[-1].role == "assistant":
        messages = messages[:-1]
    if not any(message.role == "user" for message in messages):
        raise UserError("no message is the user's")
    return messages


def pair(row: Row) -> tuple[Messages, Messages]:
    """The chosen conversation and the rejected one, which differ in their last message."""
    sides = []
    for key in ("chosen", "rejected"):
        if row.get(key) is None:
            raise UserError(f"expected a reply in {key!r}; {keys_of(row)}")
        *earlier, reply = _messages(row[key], key, "assistant")
        if reply.role != "assistant":
            raise UserError(f"{key!r} must end with a message of the assistant")
        is_whole = earlier and earlier[0].role != "assistant"
        context = _with_system(tuple(earlier), row) if is_whole else (*_opening(row), *earlier)
        if context[-1].role == "assistant":
            raise UserError(f"the messages before {key!r} already end with a reply")
        sides.append((*_as_context(context), Message("assistant", reply.content)))
    if sides[0][:-1] != sides[1][:-1]:
        raise UserError("'chosen' and 'rejected' differ before their last message")
    return sides[0], sides[1]


def as_json(messages: Messages) -> list[dict[str, Any]]:
    return [{"role": message.role, "content": message.content} for message in messages]


def _opening(row: Row) -> Messages:
    if not (key := _first(row, _PROMPTS)):
        raise UserError(f"expected one of {', '.join(map(repr, _PROMPTS))}; {keys_of(row)}")
    if key != "instruction":
        return _with_system(_messages(row[key], key, "user"), row)
    history = row.get("history") or []
    if not (isinstance(history, list) and all(_is_two(turn) for turn in history)):
        raise UserError("'history' must be a list of [instruction, reply]")
    texts = [_text(text, "history") for turn in history for text in turn]
    parts = (_text(row[k], k) for k in ("instruction", "input", "context") if row.get(k))
    texts.append("\n\n".join(parts))
    turns = (Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))
    return _with_system(tuple(turns), row)


def _is_two(turn: Any) -> bool:
    return isinstance(turn, list) and len(turn) == 2


def _first(row: Row, keys: Sequence[str]) -> str | None:
    """A table of mixed forms has nulls in the columns of the others."""
    return next((key for key in keys if row.get(key) is not None), None)


def _with_system(messages: Messages, row: Row) -> Messages:
    key = _first(row, ("system", "system_prompt"))
    if not (key and row[key]) or messages[0].role == "system":
        return messages
    return (Message("system", _text(row[key], key)), *messages)


def _as_context(messages: Messages) -> Messages:
    return tuple(message._replace(is_learned=False) for message in messages)


def _messages(value: Any, key: str, role: str) -> Messages:
    """A bare text is a message of `role`."""
    if not isinstance(value, list | dict):
        if key in _PROMPTS[:3]:
            raise UserError(f"expected a list of messages in {key!r}")
        return (Message(role, _text(value, key)),)
    if not value:
        raise UserError(f"{key!r} is empty")
    items = value if isinstance(value, list) else [value]
    return tuple(_message(item, f"{key}[{number}]") for number, item in enumerate(items))


def _message(item: Any, name: str) -> Message:
    if not isinstance(item, dict):
        raise UserError(f"expected an object with 'role' and 'content' in {name!r}")
    item = {key.lower(): value for key, value in item.items() if value is not None}
    if item.get("tool_calls"):
        raise UserError(f"{name!r} has 'tool_calls'; write the calls into its content")
    role = item.get("role", item.get("from"))
    if (known := _ROLES.get(str(role).strip().lower())) is None:
        raise UserError(f"{name!r} has the role {role!r}, not system, user, assistant or tool")
    content = item.get("content", item.get("value"))
    parts = content if isinstance(content, list) else [content]
    texts = (_text(part.get("text") if isinstance(part, dict) else part, name) for part in parts)
    return Message(known, "".join(texts), item.get("weight") != 0)


def _text(value: Any, name: str) -> str:
    if type(value) not in (str, int, float):
        raise UserError(f"expected text in {name!r}, not {value!r:.40}")
    return str(value).encode(errors="replace").decode()
