"""The two kinds of judge: a server that speaks OpenAI's chat protocol, and a local model."""

import os
import threading
from functools import cached_property
from itertools import takewhile
from statistics import fmean
from typing import Any, Protocol
from urllib.parse import urlsplit, urlunsplit

from classifiers.files import model_folder
from classifiers.labelling.rubric import ANSWER, Rubric, Verdict
from classifiers.transformer_model import device, libraries, loading
from crawlmill.errors import UserError
from crawlmill.storage.names import public_name

ASKS = 3
"""Times that a server is asked about one text while its replies are no answer."""
TIMEOUT_SECONDS = 300
BACKOFF_SECONDS = 0.5
MIN_ANSWER_PROBABILITY = 0.5
_TRANSIENT = (408, 409, 429, 500, 502, 503, 504, 529)
_SET_UP_WRONGLY = (401, 403, 404, 405)
_REFUSED = (400, 422)
_STAND_INS = {"temperature": None, "max_tokens": "max_completion_tokens"}
"""What takes the place of one of our own options when a server refuses it by name."""


class NoReply(Exception):
    """Nothing is recorded for the text, so the next run asks about it again."""


class Judge(Protocol):
    def __call__(self, text: str) -> Verdict: ...


class EndpointJudge:
    def __init__(
        self,
        rubric: Rubric,
        model: str,
        endpoint: str,
        options: dict[str, Any],
        retries: int,
        reply_tokens: int,
    ) -> None:
        parts = urlsplit(endpoint)
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise UserError("--endpoint must be a URL such as http://localhost:8000/v1")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = urlunsplit(parts._replace(path=path))
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._rubric, self._request, self._retries = rubric, {**options, "model": model}, retries
        self._local = threading.local()
        self._own = {"temperature": 0, "max_tokens": reply_tokens}
        if "max_completion_tokens" in options:
            del self._own["max_tokens"]
        self._refused: set[str] = set()

    def __call__(self, text: str) -> Verdict:
        messages = [{"role": "user", "content": self._rubric.prompt(text)}]
        verdict = None
        for _ in range(ASKS):
            if (choice := self._first_choice(messages)) is None:
                continue
            reply, is_whole = choice
            verdict = self._rubric.read(reply) if is_whole else Verdict(None, reply)
            if verdict.label is not None:
                break
            reminder = f'Reply only with "{ANSWER}" and one of: {", ".join(self._rubric.answers)}.'
            messages[1:] = [
                {"role": "assistant", "content": reply or "?"},
                {"role": "user", "content": reminder},
            ]
        if verdict is None:
            raise NoReply(f"{public_name(self._url)} gave no chat completion")
        return verdict

    def _first_choice(self, messages: list[dict[str, str]]) -> tuple[str, bool] | None:
        """The reply and whether it is complete; None if the body is no chat completion."""
        import requests

        refused = set(self._refused)
        own = {_STAND_INS[k] if k in refused else k: value for k, value in self._own.items()}
        body = own | self._request | {"messages": messages}
        try:
            response = self._session().post(
                self._url,
                json={key: value for key, value in body.items() if key and value is not None},
                timeout=TIMEOUT_SECONDS,
            )
        except requests.RequestException as error:
            raise NoReply(f"{public_name(self._url)}: {type(error).__name__}") from None
        if response.status_code in _REFUSED and (
            named := {
                k for k in self._own.keys() - refused - {*self._request} if k in response.text
            }
        ):
            self._refused.update(named)
            return self._first_choice(messages)
        if not response.ok:
            said = response.text.replace(self._key, "***") if self._key else response.text
            problem = f"{public_name(self._url)}: HTTP {response.status_code}: {said[:300]}"
            raise (UserError if response.status_code in _SET_UP_WRONGLY else NoReply)(problem)
        try:
            choice = response.json()["choices"][0]
            reply = choice["message"]["content"] or ""
            is_whole = choice.get("finish_reason") not in ("length", "content_filter")
        except (ValueError, LookupError, TypeError):
            return None
        return (reply, is_whole) if isinstance(reply, str) else None

    def _session(self) -> Any:
        import requests
        from urllib3 import Retry

        if not hasattr(self._local, "session"):
            retry = Retry(  # It waits as long as a Retry-After header asks.
                self._retries,
                allowed_methods=None,
                status_forcelist=_TRANSIENT,
                backoff_factor=BACKOFF_SECONDS,
                backoff_jitter=BACKOFF_SECONDS,
                raise_on_status=False,
            )
            session = self._local.session = requests.Session()
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            if self._key:
                session.headers["Authorization"] = f"Bearer {self._key}"
        return self._local.session


class LocalJudge:
    """Starts the model's reply, and reads the probability of each answer as its next token."""

    def __init__(self, rubric: Rubric, model: str) -> None:
        self._rubric, self._name, self._folder = rubric, model, model_folder(model)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        torch, transformers = libraries()
        with loading(self._name):
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._folder)
            if not tokenizer.chat_template:
                raise UserError(f"{self._name} has no chat template; name an instruct model")
            model = transformers.AutoModelForCausalLM.from_pretrained(
                self._folder, dtype="auto" if device() == "cuda" else torch.float32
            )
        return tokenizer, model.to(device()).eval()

    @cached_property
    def _answer_tokens(self) -> tuple[list[int], list[list[int]]]:
        """The tokens that all replies start with, and those that then start each answer."""
        tokenizer, _ = self._parts
        spellings = [
            [tokenizer.encode(f"{ANSWER} {s}", add_special_tokens=False) for s in (a, a.title())]
            for a in self._rubric.answers
        ]
        columns = zip(*(ids for pair in spellings for ids in pair), strict=False)
        start = [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, columns)]
        firsts = [sorted({t for ids in pair for t in ids[len(start) :][:1]}) for pair in spellings]
        if not all(firsts) or len(set().union(*firsts)) < sum(map(len, firsts)):
            raise UserError(
                "for a local model, each of the rubric's answers must start differently"
            )
        return start, firsts

    def __call__(self, text: str) -> Verdict:
        torch, _ = libraries()
        (tokenizer, model), (start, firsts) = self._parts, self._answer_tokens
        frame = tokenizer.apply_chat_template(
            [{"role": "user", "content": "\0"}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        before, after = (tokenizer.encode(x, add_special_tokens=False) for x in frame.split("\0"))
        prompt = tokenizer.encode(
            self._rubric.prompt(text), add_special_tokens=False, split_special_tokens=True
        )
        ids = [*before, *prompt, *after, *start]
        if len(ids) > getattr(model.config, "max_position_embeddings", len(ids)):
            raise NoReply(f"{len(ids)} tokens are too many for {self._name}; lower --max-chars")
        with torch.inference_mode():
            logits = model(torch.tensor([ids], device=model.device), logits_to_keep=1).logits
        following = logits[0, -1].float().softmax(-1)
        shares = [float(following[tokens].sum()) for tokens in firsts]
        labels = list(self._rubric.answers.values())
        if sum(shares) < MIN_ANSWER_PROBABILITY:
            return Verdict(None, tokenizer.decode([*start, int(following.argmax())]))
        if isinstance(labels[0], float):
            return Verdict(round(fmean(map(float, labels), shares), 2))
        return Verdict(labels[shares.index(max(shares))])
