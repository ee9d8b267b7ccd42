"""The licence that a page declares for itself, under its SPDX name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from selectolax.lexbor import LexborNode

from transforms.page import Page
from transforms.wishes.tags import meta_tags

_CREATIVE_COMMONS = re.compile(
    r"(?:creativecommons\.org/licenses/|^cc[ _-])(by(?:[ _-](?:nc|nd|sa)\b){0,2})(?![a-z])"
    r"(?:[/ _-]v?(\d\.\d)(?:[/-](igo|[a-z]{2})(?=/|$))?)?"
)
_OTHERS = {
    r"creativecommons\.org/publicdomain/zero|^cc[ -]?(?:0|zero)\b": "CC0-1.0",
    r"creativecommons\.org/publicdomain/mark": "CC-PDM-1.0",
    r"creativecommons\.org/licenses/publicdomain": "CC-PDDC",
    r"apache\.org/licenses/license-2\.0": "Apache-2.0",
    r"gnu\.org/(?:copyleft|licenses)/fdl(?!-1\.[12])": "GFDL-1.3",
    r"gnu\.org/licenses/gpl(?:-3\.0)?(?![\w-])": "GPL-3.0",
    r"nationalarchives\.gov\.uk/doc/open-government-licence/version/3": "OGL-UK-3.0",
    r"opendatacommons\.org/licenses/odbl": "ODbL-1.0",
    r"^mit(?: license)?$|opensource\.org/licenses?/mit\b(?!-0)": "MIT",
}
_SPDX = re.compile(
    r"(?:spdx|opensource)\.org/licenses?/([\w.+-]+?)(?:\.html|\.php|\.json|/)?$"
    r"|^((?:Apache|BSD|[AL]?GPL|GFDL|MPL|EPL|EUPL|OGL|ODbL|ODC)-[\w.+-]+|ISC|Unlicense)$"
)
_HINT = re.compile(
    rb"commons\.org/licen|\b(?:rel|name|property|itemprop)\s*=\s*[\"']?[\w.: ]*licen[cs]e\b"
    rb"|\"license\"\s*:\s*[{\[]?\s*\"(?:http|@|cc|url)",
    re.IGNORECASE,
)
_META_NAME = re.compile(r"(?:(?:dc|dcterms|cc|og)[.:])?(?:licen[cs]e|rights(?:\.\w+)?)|copyright")
_LINK_HEADER = re.compile(r"<([^>]*)>[^,<]*\brel=\"?license")
_MEDIA_TYPE = re.compile("Image|Photo|Video|Audio|Music|Media(?!Post)|Software|Dataset")
_MEDIA_CLASS = re.compile("caption|credit|photo|gallery|image|thumb|figure", re.IGNORECASE)
_MEDIA_WORD = re.compile(
    r"\b(?:photo|foto|pho?tograph|image|imagen|immagine|picture|bild|illustra|icon|font|music|video"
    r"|map\b|flickr|wikimedia|фото|изображ)|图片|照片|画像|写真",
    re.IGNORECASE,
)
_SELF_WORD = re.compile(
    r"\b(?:this (?:work|site|website|page|article|post|blog|book|document|entry|story|material)"
    r"|contents?\b|texts?\b|te[xs]t[eo]s?\b|contributions|open[ -]access article|inhalte?\b"
    r"|dieses werk|esta obra|este (?:obra|trabalho)|cette (?:œ|oe)uvre|contenu|contenido|conteúdo"
    r"|quest.opera|текст|материалы|контент)|本文|本作品|本站|本博客|この\s?作品|コンテンツ",
    re.IGNORECASE,
)
_BLOCKS = {"p", "li", "div", "td", "dd", "footer", "section", "aside", "small", "body"}
MAX_LINKS = 50


def spdx_name(value: str) -> str | None:
    """From a licence's URL or short name."""
    value = value.strip()
    if match := _CREATIVE_COMMONS.search(value.lower()):
        terms = sorted(re.findall("by|nc|nd|sa", match[1]))
        return "-".join(filter(None, ["cc", *terms, match[2], match[3]])).upper()
    known = (name for pattern, name in _OTHERS.items() if re.search(pattern, value.lower()))
    return next(known, None) or ((match := _SPDX.search(value)) and (match[1] or match[2]))


def page_license(page: Page) -> str | None:
    """What is meant for programs comes first. Licences that disagree are joined by AND."""
    names = _names(_LINK_HEADER.findall(page.headers.get("Link") or ""))
    if not names and (
        any(map(_HINT.search, page.around(b"licen", 40))) or page.around(b"s.org/publicd")
    ):
        names = _names(_in_metadata(page)) or _names(_in_links(page))
    return " AND ".join(sorted(names)) or None


def is_among(expression: str | None, wanted: Sequence[str]) -> bool:
    """`cc-by` stands for each of its versions, but not for `CC-BY-NC-4.0`."""

    def is_wanted(name: str) -> bool:
        name = re.sub(r"[()]| WITH .*", "", name).strip()
        name = (spdx_name(name) or name).lower()
        own = ((spdx_name(w) if "*" not in w else None) or w for w in wanted)
        return any(fnmatchcase(name, w.lower() + end) for w in own for end in ("", "-[0-9]*"))

    needed = (expression or "").split(" AND ")
    return bool(expression) and all(any(map(is_wanted, part.split(" OR "))) for part in needed)


def _names(values: Iterable[str]) -> set[str]:
    return set(filter(None, map(spdx_name, values)))


def _in_metadata(page: Page) -> Iterator[str]:
    yield from (
        node.attributes["href"] or "" for node in page.tree.css("head [rel~=license i][href]")
    )
    yield from (content for name, content in meta_tags(page) if _META_NAME.fullmatch(name))
    for script in page.tree.css('script[type="application/ld+json"]'):
        try:
            yield from _in_json_ld(json.loads(script.text(), strict=False))
        except (ValueError, RecursionError):
            continue


def _in_json_ld(item: Any) -> Iterator[str]:
    if isinstance(item, list):
        yield from (value for one in item for value in _in_json_ld(one))
    elif isinstance(item, dict) and not _MEDIA_TYPE.search(str(item.get("@type"))):
        values = item.get("license")
        for value in values if isinstance(values, list) else [values]:
            yield str(value.get("url") or value.get("@id") if isinstance(value, dict) else value)
        yield from _in_json_ld([item.get("@graph"), item.get("mainEntity")])


def _in_links(page: Page) -> Iterator[str]:
    links = page.tree.css('[rel~=license i][href], a[href*="creativecommons.org/" i]')
    return (link.attributes["href"] or "" for link in links[-MAX_LINKS:] if _is_own(link))


def _is_own(link: LexborNode) -> bool:
    """Whether it speaks of the page, rather than credits a picture or just names a licence."""
    above: list[LexborNode] = []
    node: LexborNode | None = link
    while node is not None and node.is_element_node and node.tag not in ("body", "html"):
        above.append(node)
        node = node.parent
    labels = [f"{n.tag} {n.attributes.get('class') or ''} {n.id or ''}" for n in above]
    in_footer = any(re.search("footer|copyright|licen|colophon", label, re.I) for label in labels)
    if any(n.tag == "figure" for n in above) or any(
        re.search(r"\.(?:jpe?g|png|gif|svg|webp)$", n.attributes.get("about") or "") for n in above
    ):
        return False
    block = next((n for n in above if n.tag in _BLOCKS), link.parent or link)
    before = block.text().partition(link.text().strip() or "\0")[0][-200:]
    words = before + block.text()[len(before) :][:100] if len(before) < 200 else before
    if _MEDIA_WORD.search(before or words):
        return bool(_SELF_WORD.search(before)) and not re.search(
            r"(?i)\bthis (?:image|photo)", before
        )
    if any(map(_MEDIA_CLASS.search, labels[:3])) and not _SELF_WORD.search(words):
        return False
    is_marked = "license" in (link.attributes.get("rel") or "").lower() or link.css_first("img")
    return bool(is_marked or in_footer or _SELF_WORD.search(before))
