"""What the words in an element's class, id, role and style suggest.

In a class, id or role, case, hyphens and underscores do not count, and a word matches inside
longer ones unless it stands between spaces.
"""

from collections.abc import Iterable
from enum import IntFlag, auto

from transforms.html import markup
from transforms.html.markup import names


class Hint(IntFlag):
    LITERAL = auto()
    """Perhaps code or math."""
    NOISE = auto()
    """Text that no reader sees, or that stands for an icon."""
    HIDDEN = auto()
    HIDDEN_IF_ALONE = auto()
    """Beside other classes, a wider screen may show it."""
    FAINT = auto()
    """Transparent, which hides it unless it fades in."""
    MOVING = auto()
    ICON = auto()
    POPUP = auto()
    CONSENT = auto()
    DROP_CAP = auto()
    UNNUMBERED = auto()
    """An ordered list of things that a reader sees no numbers on."""
    AS_BLOCK = auto()
    AS_INLINE = auto()
    STRUCK = auto()
    # The rest pass on to the blocks inside.
    MATH = auto()
    ADVERT = auto()
    GALLERY = auto()
    CAPTION = auto()
    QUOTE = auto()
    INGREDIENTS = auto()
    FOLDED = auto()
    """Hidden until the reader asks for it."""
    LEAD = auto()
    """The paragraph that sums up an article, under its headline."""


def _whole(words: Iterable[str]) -> frozenset[str]:
    return frozenset(f" {word} " for word in words)


IN_CLASS_OR_ID = {
    Hint.CONSENT: names("consent cookie didomi gdpr onetrust usercentrics privacy qccmp cmpbox"),
    Hint.UNNUMBERED: names(
        "breadcrumb carousel comment listnone unstyled listinline pagina messagelist postlist "
        "postbit postcontainer thread discussion slides"
    )
    | _whole(names("post posts message children menu nav products")),
    Hint.ADVERT: names("advert adslot adunit adlabel adcontainer adwrapper adsbygoogle")
    | _whole(names("ad ads")),
    Hint.GALLERY: names("carousel gallery galerie lightbox slideshow slider swiper"),
    Hint.CAPTION: names("caption credit counter"),
    Hint.QUOTE: names("quote zitat"),
    Hint.LEAD: names("standfirst subtitle subhead intro summary excerpt chapo vorspann ingress")
    | names("entradilla perex")
    | _whole(names("lead lede dek deck")),
    Hint.INGREDIENTS: names("ingredien ingrédien zutaten"),
}
IN_CLASS = IN_CLASS_OR_ID | {
    Hint.LITERAL: _whole(markup.LITERAL_CLASSES) | names("codeblock codesnippet codeview codelist"),
    Hint.MATH: {" math "},
    Hint.NOISE: _whole(
        names(
            "anchorjs-link hash-link header-anchor headerlink jammer line-numbers-wrapper "
            "mw-editsection screen-reader-only screen-reader-text sr-only viewcode-link "
            "visually-hidden"
        )
    ),
    Hint.HIDDEN_IF_ALONE: _whole(names("d-none hidden hide")),
    Hint.ICON: names("icon symbols"),
    Hint.POPUP: names("tooltip tiptext popover popup hovercard hovertext definition")
    | _whole(names("tip hint gloss")),
    Hint.STRUCK: names("strike struck linethrough oldprice"),
    Hint.DROP_CAP: names("dropcap firstletter initial lettrine"),
}
IN_ROLE = {
    Hint.POPUP: {"tooltip"},
    Hint.CONSENT: {"dialog"},
    Hint.INGREDIENTS: {"ingredient"},
}
"""Also in `itemprop`."""
IN_STYLE = {
    Hint.HIDDEN: markup.HIDING_STYLES,
    Hint.FAINT: markup.TRANSPARENT_STYLES,
    Hint.MOVING: markup.MOVING_STYLES,
    Hint.LITERAL: names("mono courier consolas menlo monaco"),
    Hint.ICON: names("materialicons materialsymbols"),
    Hint.AS_BLOCK: {"block"},
    Hint.AS_INLINE: names("display:inline; display:inline!"),
    Hint.STRUCK: {"line-through"},
    Hint.UNNUMBERED: names("list-style:none list-style-type:none"),
}
MENU_CLASSES = _whole(
    names("dropdown-menu footer menu nav navbar navigation site-footer site-header")
)
"""Each holds `men`, `nav`, `foo` or `hea`, which are looked for first."""
MENU_ROLES = _whole(names("contentinfo menu navigation"))
OF_TAG = {"blockquote": Hint.QUOTE, "dialog": Hint.CONSENT, "figcaption": Hint.CAPTION}
