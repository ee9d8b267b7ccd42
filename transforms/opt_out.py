"""Publishers' wishes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from transforms.corpus.exchange import (
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    leaders,
    where,
)
from transforms.document import Document
from transforms.fields import Names
from transforms.page import Page, PageReader
from transforms.stage import Removal
from transforms.text.hashing import hash_text, hash_texts
from transforms.wishes.licenses import is_among, page_license
from transforms.wishes.rules import ROBOTS, TDMREP, Rules, objector, origin_of
from transforms.wishes.tags import noai_in, tdm_reservation

AGENTS = (
    *("crawlmill", "ccbot", "gptbot", "claudebot", "anthropic-ai", "google-extended"),
    *("applebot-extended", "meta-externalagent", "ai2bot"),
)
RULES = pa.schema(
    {
        "origin": pa.uint64(),
        "kind": pa.string(),
        "date": pa.timestamp("us", "UTC"),
        "rules": pa.large_string(),
    }
)
"""A row for each robots.txt and tdmrep.json in the input."""
_UNRESERVED = "tdm_unreserved"
"""The note on a page that overrules its site's tdmrep.json."""
_REASONS = {ROBOTS: "robots_txt", TDMREP: "tdm_reservation"}


class OptOut(PageReader, CorpusStage):
    """Removes pages whose publishers object to their use for training, and records licences.

    Switched off, it still records them.
    """

    is_judgement = False

    agents: Names = Field(AGENTS, description="A page goes if it is closed to any of these.")
    licenses: Names = Field(
        (), description="The licences to keep, such as `cc-by` or `mit`; by default any or none."
    )

    @property
    def runs(self) -> bool:
        return True

    def needs_corpus(self) -> bool:
        return self.enabled

    def read_page(self, document: Document, page: Page) -> Removal | None:
        document.license = document.license or page_license(page)
        if not self.enabled:
            return None
        if place := noai_in(page, self.agents):
            return Removal("noai", place, is_private=True)
        if is_reserved := tdm_reservation(page):
            return Removal("tdm_reservation", is_private=True)
        if is_reserved is not None:
            document.notes[_UNRESERVED] = 1
        if self.licenses and not is_among(document.license, self.licenses):
            return Removal("other_license", document.license or "none")
        return None

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        """The URLs stay where they are: the rules come to them."""
        return {
            "url": pa.array([d.url for d in documents], pa.large_string()),
            "origin": pa.array(hash_texts(origin_of(d.url) for d in documents), pa.uint64()),
            _UNRESERVED: pa.array([_UNRESERVED in d.notes for d in documents], pa.bool_()),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        return [send_rules, answer, self.mark_closed]

    def mark_closed(self, partition: Partition) -> None:
        answers = partition.received("answers")
        pages = partition.documents("origin", "url", _UNRESERVED)
        pages = where(pages, np.isin(column(pages, "origin"), column(answers, "origin")))
        files: dict[int, list[dict[str, Any]]] = {}
        for file in answers.sort_by("kind").to_pylist():
            files.setdefault(file["origin"], []).append(file)
        parsed = lru_cache(maxsize=4)(objector)
        verdicts = []
        for page in pages.sort_by("origin").to_pylist():
            for file in files[page["origin"]]:
                is_overruled = file["kind"] == TDMREP and page[_UNRESERVED]
                why = not is_overruled and parsed(file["kind"], file["rules"], self.agents)(
                    page["url"]
                )
                if why:
                    verdicts.append((page["ref"], True, file["kind"], why))
                    break
        kinds = {"ref": pa.int64(), "removed": pa.bool_(), "kind": pa.string(), "why": pa.string()}
        rows = [dict(zip(kinds, verdict, strict=True)) for verdict in verdicts]
        partition.keep(VERDICTS, pa.Table.from_pylist(rows, pa.schema(kinds)))

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        detail = f"{verdict['kind']}: {verdict['why']}"
        return Removal(_REASONS[verdict["kind"]], detail, is_private=True)


def rules_row(url: str | None, date: object, rules: Rules) -> dict[str, Any]:
    bare = rules.bare().encode(errors="replace").decode()
    return {"origin": hash_text(origin_of(url)), "kind": rules.kind, "date": date, "rules": bare}


def send_rules(partition: Partition) -> None:
    rules = partition.keys.rules(RULES.names) if partition.keys.rules else RULES.empty_table()
    partition.send("rules", rules, partition.owner(column(rules, "origin")))
    origins = np.unique(column(partition.documents("origin"), "origin"))
    asked = pa.table({"origin": origins, "by": np.full(len(origins), partition.index, np.int32)})
    partition.send("asked", asked, partition.owner(origins))


def answer(partition: Partition) -> None:
    """A site's newest file is its wish, also for pages that were crawled before it."""
    order = [("origin", "ascending"), ("kind", "ascending"), ("date", "descending")]
    rules = partition.received("rules").sort_by([*order, ("rules", "descending")])
    is_newest = leaders(column(rules, "origin"), column(rules, "kind")) == np.arange(len(rules))
    newest = where(rules, is_newest).drop_columns("date")
    answers = partition.received("asked").join(
        newest, "origin", join_type="inner", use_threads=False
    )
    partition.send("answers", answers.drop_columns("by"), column(answers, "by"))
