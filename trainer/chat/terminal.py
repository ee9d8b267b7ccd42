"""A conversation in the terminal: a line of input is a message."""

import sys
from collections.abc import Iterator
from contextlib import suppress

from crawlmill.terminal import printable_lines, say
from trainer.chat.model import ChatModel
from trainer.chat.replies import Replier
from trainer.chat.rows import Message, Messages
from trainer.config.post import SampleConfig
from trainer.generate import Sampling, sample


def converse(location: str, system: str | None, settings: SampleConfig) -> None:
    replier = Replier(model := ChatModel.that_writes(location), settings)
    opening: Messages = (Message("system", _valid(system)),) if system else ()
    history: Messages = ()
    wanted = min(settings.max_tokens, model.context_length // 4)
    for line in _lines():
        turns = (*history, Message("user", line))
        while replier.room(ids := model.format.prompt(opening + turns)) < wanted and turns[1:]:
            turns = turns[2:]
        if not replier.room(ids):
            say(f"that makes {len(ids):,} tokens, and the context holds {model.context_length:,}")
            continue
        if len(turns) <= len(history):
            say("the context is full, so the oldest messages are left out")
        history = (*turns, Message("assistant", _reply(replier, ids, settings)))


def _reply(replier: Replier, prompt: list[int], settings: SampleConfig) -> str:
    """Prints it as it comes. Ctrl-C cuts it short."""
    chat, new, shown = replier.model.format, [], ""
    sampling = Sampling(settings.temperature, settings.top_p, settings.seed)
    llama = replier.llama
    with suppress(KeyboardInterrupt):
        for token in sample(llama, prompt, replier.room(prompt), chat.tokenizer.size, sampling):
            if token in chat.stops:
                break
            new.append(token)
            whole = replier.text(new).rstrip("\ufffd")  # a character may span several tokens
            print(printable_lines(whole[len(shown) :]), end="", flush=True)
            shown = max(shown, whole, key=len)
    print(printable_lines(replier.text(new)[len(shown) :]), flush=True)
    return replier.text(new)


def _lines() -> Iterator[str]:
    if is_typed := sys.stdin.isatty():
        import readline  # noqa: F401  # gives `input` editing and a history

        say("Ctrl-D ends the chat.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if line := input("> " if is_typed else "").strip():
                yield _valid(line)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
