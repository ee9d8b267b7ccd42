"""Turns messages into tokens, and tells which of those are the assistant's.

Only the template can write a special token. Each one that it writes is swapped for a stand-in
before the text is encoded, and the encoder knows the stand-ins alone. They are spelled with
Unicode's noncharacters, which are taken out of every message first.
"""

import re
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers

from crawlmill.atomic import write_json
from crawlmill.errors import UserError
from trainer.chat.rows import Message, Messages
from trainer.chat.template import LLAMA3, LLAMA3_TOKENS, Template, settings_in, template_in
from trainer.tokenizer.codec import Tokenizer, copy_tokenizer, load_tokenizer

_TOKEN, _QUOTE, _START, _END = _MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3"
_BREAK = _TOKEN * 2  # parts two tokens, and is none itself
_WITHOUT_MARKS = dict.fromkeys(map(ord, _MARKS), "\ufffd")


class Kind(IntEnum):
    CONTEXT = 0
    REPLY = 1
    END_OF_TURN = 2


_REPLY = re.compile(rf"{_START}([^{_START}]*?){_END}(?:(\s*)({_TOKEN}\d+{_TOKEN}))?")
_PARTS = (Kind.CONTEXT, Kind.REPLY, Kind.REPLY, Kind.END_OF_TURN)  # of a text that it splits


class Encoded(NamedTuple):
    ids: np.ndarray
    kinds: np.ndarray


class ChatFormat:
    def __init__(self, folder: Path) -> None:
        """That of the tokenizer in `folder`, or else Llama 3's, with the tokens that it lacks."""
        self._folder, own = folder, template_in(folder)
        self.is_new = not own
        self.base = self.tokenizer = base = load_tokenizer(str(folder))
        lacking = [name for name in LLAMA3_TOKENS if base.backend.token_to_id(name) is None]
        self.added = lacking if self.is_new else []
        if self.added:
            definition = self._extended(base.backend.to_str()).to_str()
            self.tokenizer = Tokenizer(definition, base.bos_token, base.eos_token)
        self._template = Template(own or LLAMA3, base.bos_token, base.eos_token)
        self._prepare_encoder()

        self._break = ""
        question = (Message("user", "Hello"),)
        probe, opening = self.encode((*question, Message("assistant", "Hi"))), self.prompt(question)
        if not (probe.kinds == Kind.END_OF_TURN).any():
            raise UserError(f"the chat template in {folder} ends a reply with no special token")
        if probe.ids[: len(opening)].tolist() != opening:
            # A prompt's last tokens would change with the reply. Train on those that are served.
            self._break = _BREAK
        named = settings_in(folder / "generation_config.json").get("eos_token_id")
        stops = [int(probe.ids[-1]), base.eos, *(named if isinstance(named, list) else [named])]
        self.stops: list[int] = [stop for stop in dict.fromkeys(stops) if stop is not None]

    def prompt(self, messages: Messages) -> list[int]:
        """The tokens after which the assistant replies."""
        text = self._template.render(tuple(map(self._quoted, messages)), opens_reply=True)
        return self._tokens(self._with_stand_ins(text), []).ids.tolist()

    def encode(self, messages: Messages) -> Encoded:
        """Up to the end of the last reply that is learned."""
        marked = tuple(_marked(self._quoted(message)) for message in messages)
        text = self._template.render(marked)
        if marked[-1].content.count(_START) and len(marked) > 1:
            # All that follows the prompt is reply, such as an empty block of reasoning.
            opening = self._template.render(marked[:-1], opens_reply=True)
            if text.startswith(opening):
                text = opening + _START + text[len(opening) :].replace(_START, "")
        parts, spans, length = [], [], 0
        for place, part in enumerate(_REPLY.split(self._with_stand_ins(text))):
            kind = _PARTS[place % len(_PARTS)]
            part = (part or "").replace(_START, "").replace(_END, "")
            parts.append(part if kind else part + self._break)
            if kind and part:
                spans.append((length, length + len(part), kind))
            length += len(parts[-1])
        ids, kinds = self._tokens("".join(parts), spans)
        end = len(np.trim_zeros(kinds, "b"))
        return Encoded(ids[:end], kinds[:end])

    def save(self, folder: Path) -> None:
        """Writes the tokenizer's files, with the template and the tokens to stop at."""
        copy_tokenizer(self._folder, folder, **({"chat_template": LLAMA3} if self.is_new else {}))
        if self.added:
            definition = (folder / "tokenizer.json").read_text(encoding="utf-8-sig")
            self._extended(definition).save(str(folder / "tokenizer.json"), pretty=False)
            settings = settings_in(path := folder / "tokenizer_config.json")
            if "added_tokens_decoder" in settings:  # transformers then reads no others
                added = self.tokenizer.backend.get_added_tokens_decoder().items()
                settings["added_tokens_decoder"] = {n: token.__getstate__() for n, token in added}
            write_json(path, settings)
        generation = {"bos_token_id": self.base.bos, "pad_token_id": self.base.eos}
        generation |= settings_in(path := folder / "generation_config.json")
        generation.pop("_from_model_config", None)
        write_json(path, generation | {"eos_token_id": self.stops})

    def _extended(self, definition: str) -> tokenizers.Tokenizer:
        backend = tokenizers.Tokenizer.from_str(definition)
        backend.add_special_tokens(self.added)
        return backend

    def _prepare_encoder(self) -> None:
        backend = self.tokenizer.backend
        added = backend.get_added_tokens_decoder().items()
        special = {number: token for number, token in added if token.special}
        self._numbers = {token.content: number for number, token in special.items()}
        self._numbers |= {self.base.bos_token: self.base.bos, self.base.eos_token: self.base.eos}
        self._names = {number: name for name, number in self._numbers.items()}
        by_length = sorted(self._numbers, key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, by_length)))

        self._encoder = tokenizers.Tokenizer.from_str(backend.to_str())
        self._encoder.encode_special_tokens = True
        stand_ins = {-1: tokenizers.AddedToken(_BREAK, normalized=False)}
        for number in self._names:
            token = special.get(number, stand_ins[-1])
            stand_ins[number] = tokenizers.AddedToken(
                f"{_TOKEN}{number}{_TOKEN}",
                lstrip=token.lstrip,
                rstrip=token.rstrip,
                normalized=False,
            )
        self._encoder.add_tokens(list(stand_ins.values()))
        self._meant = {self._encoder.token_to_id(t.content): n for n, t in stand_ins.items()}

    def _swapped(self, text: str, mark: str) -> str:
        return self._special.sub(lambda found: f"{mark}{self._numbers[found[0]]}{mark}", text)

    def _quoted(self, message: Message) -> Message:
        content = message.content.translate(_WITHOUT_MARKS)
        return message._replace(content=self._swapped(content, _QUOTE))

    def _with_stand_ins(self, rendered: str) -> str:
        text = self._swapped(rendered, _TOKEN)
        return re.sub(rf"{_QUOTE}(\d+){_QUOTE}", lambda found: self._names[int(found[1])], text)

    def _tokens(self, text: str, spans: list[tuple[int, int, Kind]]) -> Encoded:
        encoding = self._encoder.encode(text, add_special_tokens=False)
        ids: list[int] = []
        ends: list[int] = []
        for number, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if number in self._names and self._names[number] in text[start:end]:
                own = self.tokenizer.encode(text[start:end]).tolist()  # a piece of the vocabulary
            else:
                own = [meant] if (meant := self._meant.get(number, number)) >= 0 else []
            ids += own
            ends += [end] * len(own)
        kinds, places = np.zeros(len(ids), np.int8), np.array(ends)
        for start, end, kind in spans:
            first, last = np.searchsorted(places, [start + 1, min(end, ends[-1])])
            kinds[first : np.searchsorted(places, places[last], "right")] = kind
        return Encoded(np.array(ids, np.int32), kinds)


def _marked(message: Message) -> Message:
    """The marks go inside the white space at both ends, which a template may trim."""
    if message.role != "assistant" or not message.is_learned:
        return message
    text = message.content
    start = len(text) - len(text.lstrip())
    end = start + len(text.strip())
    return message._replace(content=f"{text[:start]}{_START}{text[start:end]}{_END}{text[end:]}")
