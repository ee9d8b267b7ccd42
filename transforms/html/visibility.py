"""Whether a reader sees as text what attributes mark as hidden, an icon or a pop-up."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from transforms.html import markup, phrases
from transforms.html.builder import Builder
from transforms.html.hints import Hint

_FOLDED = re.compile(
    r"accordion|answer|collaps|faq|panel|proof|solution|spoiler|tab(?!le)|expand|truncat"
    r"|(?<![a-z])rest(?![a-z])|remaind"
    r"|(?:read|show|see|view|\b)[-_]?more(?![-_]?(?:link|btn|button|menu))"
    r"|full[-_]?(?:article|content|desc|story|text)"
)
_STREAMED = re.compile(r"S:[0-9a-f]+")
"""React sends the slow parts of a page last, hidden, with a script that puts them in place."""
_ICON_NAME = re.compile(r"[a-z0-9_]{2,40}")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_ICON_FONT = re.compile(
    r"(?:material|google)[-_ ]?(?:icon|symbol)|mat-icon|(?:^|[\s_-])icons?(?:$|\s)"
)
_POPUP_BODY = re.compile(r"(?:tip|popover|popup|hover)[-_]*(?:text|content|body|inner|box|card)")
_CONSENT_BOX = re.compile(
    r"(?:cookie|consent|gdpr|privacy)s?[-_]*(?:banner|bar|box|consent|dialog|law|layer|message"
    r"|modal|noti|overlay|popup|wall)|onetrust|didomi|usercentrics"
)


def beside(node: LexborNode, side: str) -> LexborNode | None:
    """The `prev` or `next` node, past white space."""
    other = getattr(node, side)
    return getattr(other, side) if other is not None and other.is_empty_text_node else other


def is_folded(node: LexborNode, so_far: Builder) -> bool:
    """Whether a hidden element is hidden only until the reader asks for it, or the page loads."""
    attributes = node.attributes
    name = attributes.get("id") or ""
    if _STREAMED.fullmatch(name):
        return True
    if _names_a_fold(f"{attributes.get('class')} {attributes.get('role')}") or _names_a_fold(name):
        return True
    before, after = beside(node, "prev"), beside(node, "next")
    for control in (before, before and before.first_child):
        if control is not None and not markup.TOGGLES.isdisjoint(control.attributes):
            return True
    last = so_far.page.blocks[-1:]
    if (
        before is not None
        and before.tag == node.tag == "p"
        and last
        and last[0].hints & Hint.FOLDED
    ):
        return True
    texts = so_far.parts[-2:] or [block.text for block in last]
    if after is not None and after.is_element_node and so_far.may_search():
        texts.append(after.text())
    return any(_offers_more(text[-200:].rstrip()[-30:]) for text in texts)


@lru_cache(maxsize=256)
def _names_a_fold(label: str) -> bool:
    return _FOLDED.search(label[:300].lower()) is not None


@lru_cache(maxsize=256)
def _offers_more(ending: str) -> bool:
    return phrases.READ_MORE.search(ending.lower()) is not None


def is_icon(node: LexborNode) -> bool:
    """Whether an element's text is the name that an icon font draws as a picture."""
    child = node.first_child
    if child is None or child.next is not None:
        return False
    text = (child.text_content or "").strip()
    attributes = node.attributes
    label = f"{attributes.get('class')} {attributes.get('style')}".lower()
    if attributes.get("aria-hidden") == "true" and (node.tag == "i" or "notranslate" in label):
        label = "icon"
    return bool(_ICON_NAME.fullmatch(text) or _PRIVATE_USE.fullmatch(text)) and (
        "_" in text or (not text.isdigit() and bool(_ICON_FONT.search(label)))
    )


def is_popup(node: LexborNode, so_far: Builder) -> bool:
    """Whether an element is a tool tip, and not the word that it explains."""
    attributes = node.attributes
    if attributes.get("role") == "tooltip":
        return True
    if _POPUP_BODY.search((attributes.get("class") or "").lower()):
        return True
    last = so_far.parts[-1][-2:] if so_far.parts else ""
    if (
        not (len(last) == 2 and last.isascii() and last.isalnum())
        or node.tag == "a"
        or not so_far.may_search()
    ):
        return False
    text = node.text()
    return text[:1].isalnum() and " " in text.strip()


def asks_for_consent(node: LexborNode) -> bool:
    """Whether an element is a cookie dialog, and not a text about cookies."""
    if node.css_first("main, article, pre") is not None:
        return False
    attributes = node.attributes
    is_dialog = node.tag == "dialog" or "dialog" in (attributes.get("role") or "")
    label = f"{attributes.get('class')} {attributes.get('id')}".lower()
    if not is_dialog:
        if node.tag == "section" or not _CONSENT_BOX.search(label):
            controls = node.css("button, a, input")[:50]
            texts = (f"{c.text(strip=True)[:40]}{c.attrs.get('value') or ''}" for c in controls)
            if not any(phrases.ACCEPT.match(text.lower()) for text in texts):
                return False
        if node.css_first("h1, nav") is not None:
            return False
    return phrases.CONSENT.search(node.text()[:3000].lower()) is not None
