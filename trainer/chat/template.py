"""Chat templates: Llama 3's, a model's own, and their rendering as transformers does it."""

import json
import re
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from crawlmill.errors import UserError
from trainer.chat.rows import Messages, as_json

END_OF_TURN = "<|eot_id|>"
LLAMA3_TOKENS = ("<|start_header_id|>", "<|end_header_id|>", END_OF_TURN)
LLAMA3 = (
    "{{ bos_token }}{% for turn in messages %}"
    "<|start_header_id|>{{ turn['role'] }}<|end_header_id|>\n\n"
    "{{ turn['content'] | trim }}<|eot_id|>"
    "{% endfor %}{% if add_generation_prompt %}"
    "<|start_header_id|>assistant<|end_header_id|>\n\n"
    "{% endif %}"
)
_TODAY = date(2024, 7, 26)  # for templates that print it: results must not follow the clock
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})")


def settings_in(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())} if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not a JSON object: {error}") from None


def template_in(folder: Path) -> str | None:
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8-sig")
    found = settings_in(folder / "tokenizer_config.json").get("chat_template")
    if isinstance(found, list):
        return next((each["template"] for each in found if each["name"] == "default"), None)
    return found


class Template:
    """A model's template is a stranger's program, so it runs in a sandbox."""

    def __init__(self, source: str, bos_token: str, eos_token: str) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
        names = {"bos_token": bos_token, "eos_token": eos_token, "tools": None}
        functions = {"raise_exception": _refuse, "strftime_now": _TODAY.strftime}
        try:  # `generation` blocks only mark the replies, which we find without them
            plain = _GENERATION_TAG.sub(r"\1with\2", source)
            self._template = environment.from_string(plain, names | functions)
        except Exception as error:
            _refuse(error)

    def render(self, messages: Messages, opens_reply: bool = False) -> str:
        try:
            turns = as_json(messages)
            return self._template.render(messages=turns, add_generation_prompt=opens_reply)
        except UserError:
            raise
        except Exception as error:  # a template may raise anything
            _refuse(error)


def _refuse(cause: object) -> NoReturn:
    raise UserError(f"the model's chat template fails: {cause}")
