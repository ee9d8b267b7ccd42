"""What tags, classes and attributes mean: the data that the other modules act on."""

import re
from enum import IntEnum


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Role(IntEnum):
    """How the walk treats an element."""

    INLINE = 0
    LINK = 1
    EMPHASIS = 2
    BOX = 3
    ROW = 4
    CELL = 5
    BREAK = 6
    RULE = 7
    SKIP = 8
    IMAGE = 9
    SCRIPT = 10
    MATH = 11
    CODE = 12
    INLINE_CODE = 13
    RAISED = 14
    TABLE = 15
    STRUCK = 16
    TEMPLATE = 17
    META = 18
    EITHER = 19
    """A box or an inline element, depending on what it holds and where it stands."""


BOXES = names(
    "address article aside blockquote body button caption center dd details dialog dir div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main marquee "
    "menu noframes noscript ol p search section summary table tbody tfoot thead ul"
)
INLINES = names(
    "abbr acronym bdi bdo big cite data dfn font ins label mark nobr picture q rb ruby span "
    "time u var wbr"
)
FORMATTING = names("a b big code em font i nobr s small strike strong tt u")
"""Elements that the parser opens again when another tag has closed them."""
SKIPPED = names(
    "area audio base canvas datalist embed head iframe input link map meta meter noembed "
    "noframes object optgroup option param progress rp rt select source style svg template title "
    "track video"
)
ROLES = {
    **dict.fromkeys(INLINES, Role.INLINE),
    **dict.fromkeys(BOXES, Role.BOX),
    **dict.fromkeys(SKIPPED, Role.SKIP),
    **dict.fromkeys(names("b em i small strong"), Role.EMPHASIS),
    **dict.fromkeys(names("listing plaintext pre textarea xmp"), Role.CODE),
    **dict.fromkeys(names("code kbd samp tt"), Role.INLINE_CODE),
    **dict.fromkeys(names("d-math math m:math mml:math math-renderer mjx-container"), Role.MATH),
    **dict.fromkeys(names("sub sup"), Role.RAISED),
    **dict.fromkeys(names("td th"), Role.CELL),
    **dict.fromkeys(names("button noscript"), Role.EITHER),
    **dict.fromkeys(names("del s strike"), Role.STRUCK),
    **dict.fromkeys(names("mat-icon md-icon tool-tip"), Role.SKIP),
    **dict.fromkeys(names("link meta title"), Role.META),
    "": Role.SKIP,
    "template": Role.TEMPLATE,
    "a": Role.LINK,
    "br": Role.BREAK,
    "hr": Role.RULE,
    "img": Role.IMAGE,
    "nav": Role.BOX,
    "script": Role.SCRIPT,
    "table": Role.TABLE,
    "tr": Role.ROW,
}

SHAPES = names(
    "animate animatetransform circle clippath defs desc ellipse feblend fecolormatrix fecomposite "
    "feflood fegaussianblur femerge femergenode femorphology feoffset filter g lineargradient line "
    "mask metadata path pattern polygon polyline radialgradient rect stop style symbol text title "
    "tspan use"
)
"""The usual elements of an `svg`, none of which ends it."""

STANDS_APART = names("label time")
"""Inline elements that never continue the word of the element before them."""
TYPE_OF_A_TERM = "span classifier"
"""Sphinx parts a parameter from its type in the style sheet alone."""
HIDING_STYLES = names(
    "display:none visibility:hidden left:-999 left:-1000 top:-999 top:-1000 text-indent:-999"
)
TRANSPARENT_STYLES = names("opacity:0; opacity:0! opacity:0.0;")
MOVING_STYLES = names("animation transform transition will-change")
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")

# Code

CODE_CLASSES = names(
    "ace_editor blockcode cm-content code code-block code-snippet code_block codebox codeblock "
    "codecolorer codecontent codemain codemirror codemirror-code codesnippet crayon-syntax "
    "dp-highlighter enlighter fragment highlight highlighttable hljs "
    "js-file-line-container programlisting prettyprint react-code-lines rouge-table shiki "
    "sourcecode syntaxhighlighter urvanov-syntax-highlighter-syntax view-lines w3-code"
)
"""Elements that are a code block even without a `pre` inside."""
VAGUE_CODE_CLASSES = names("code code-block fragment highlight")
"""Those of them that sites also use for prose."""
CODE_CLASS_PART = re.compile(r"(?<!bb)(?<!short)code[-_]?(?:block|snippet|view|listing)")
EDITOR_CLASSES = names(
    "ace_editor blockcode codebox codemirror codemirror-code crayon-syntax dp-highlighter "
    "syntaxhighlighter urvanov-syntax-highlighter-syntax"
)
"""Those that are widgets, with the code somewhere inside."""
CODE_BODY = (
    ".CodeMirror-code, .ace_text-layer, .crayon-pre, .urvanov-syntax-highlighter-pre, "
    ".dp-highlighter > ol, .blockcode ol, .codebox code, .syntaxhighlighter td.code"
)
"""Where the lines are, inside a widget with tool bars and measuring aids."""
CODE_LINE_CELL = re.compile(r"blob-code|code-?line|line-?content|lines-code", re.IGNORECASE)
CODE_LINE_CLASSES = names("cl cm-line code-line codeline ec-line line line-content token-line")
CODE_LINES = BOXES | {"pre", "tr"}
LINE_NUMBERS = re.compile(r"[\d\s.:]*")
GUTTER_CLASS = re.compile(
    r"(?:^|[\s_-])(?:line[-_]?(?:no|nr|num|number)s?|lines-num|blob-num|gutter(?:-wrapper)?|ln|lnr|lnt|gl|lno"
    r"|ln-numbers|numbering|line-numbers-(?:rows|wrapper)|crayon-nums)(?:$|\s)",
    re.IGNORECASE,
)
CODE_CHROME_CLASS = re.compile(
    r"(?:^|[\s_-])(?:copy(?:btn|button|code)?|clipboard|toolbar|hljs-button"
    r"|code[-_]?(?:header|title|lang|language))(?:$|[\s_-])",
    re.IGNORECASE,
)
CODE_EXTRAS = names("enlighter-raw ttc")
"""A hidden copy of the code, and tool tips."""
CODE_SKIPPED = SKIPPED | names("button script textarea clipboard-copy")
NOT_IN_CODE = "pre, textarea, h1, h2, h3, h4, h5, h6, article, blockquote, img"
PRESERVING_STYLE = re.compile(r"white-space\s*:\s*pre")
MONOSPACE = re.compile(r"mono(?!type)|courier|consolas|menlo|monaco")
COPY_LABELS = frozenset(
    ("copy", "copy code", "copied", "copied!", "copy to clipboard", "复制", "复制代码", "コピー")
)

# Math

TYPESET_CLASSES = names(
    "katex katex-display mathjax mathjax_chtml mathjax_display mathjax_mathml mathjax_preview "
    "mathjax_svg mathjax_svg_display mjx-chtml mjxc-display mwe-math-element"
)
"""The output of a typesetter, which may hold its source or stand beside it."""
TEX_CLASSES = names(
    "arithmatex asciimath equation formula katex-eq latex math math-block math-container "
    "math-display math-inline math-tex mathjax-tex mathquill-embedded-latex tex texhtml "
    "wp-katex-eq ztext-math"
)
"""Elements whose text is TeX, with or without delimiters."""
MATH_CLASSES = TYPESET_CLASSES | TEX_CLASSES
MATH_IN_CODE_CLASSES = names("language-math math math-display math-inline")
NOT_IN_A_FORMULA = "h1, h2, h3, h4, li, input, p + p"
IN_A_FORMULA = names("b br code em i strong sub sup var")
NOT_IN_AN_EXPONENT = "a, img, math, script"
NOTE_CLASS = re.compile(r"note|ref|cit|\bfn|ordinal", re.IGNORECASE)
TEX_ATTRIBUTES = (
    "data-latex",
    "data-tex",
    "data-math",
    "data-formula",
    "data-equation",
    "data-equation-content",
    "data-expr",
    "data-katex",
    "data-asciimath",
)
MATH_ATTRIBUTES = frozenset((*TEX_ATTRIBUTES, "data-mathml"))
DISPLAY_CLASS = re.compile(r"display|block|formuladsp", re.IGNORECASE)
FORMULA_IMAGE_HINTS = ("tex", "math", "formula", "equation", "eqn", "codecogs", "cht=tx", "ltximg")
"""One of these is in the class or the address of whatever the next three patterns match."""
FORMULA_IMAGE_CLASS = re.compile(
    r"(?:^|[\s_-])(?:(?:la)?tex|latexcenter|math|formula(?:inl|dsp)?|equation|eqn|texrender)"
    r"(?:$|[\s_-])",
    re.IGNORECASE,
)
FORMULA_URL = re.compile(
    r"(?:codecogs\.com/[\w.]*|(?:mime|math)tex(?:\.\w+)?|/(?:la)?tex\.cgi)\?(?P<query>.+)"
    r"|(?:latex\.php|/equation|/render/math|/math|cht=tx)[?&](?:[^&]{0,40}&){0,4}?"
    r"(?:latex|tex|math|formula|chl)=(?P<parameter>[^&]+)",
    re.IGNORECASE | re.DOTALL,
)
FORMULA_FILE = re.compile(r"/_images/math/|/math/render/|quicklatex|/latex\.|/ltximg/")
RENDERING_OPTIONS = re.compile(
    r"^(?:\s*\\(?:dpi\{\d+\}|bg(?:_\w+|\{\w+\})|fn_\w+|inline\b|(?:tiny|small|large|LARGE|huge)\b))+"
)
"""What an image service reads at the start of a formula, and that is no part of it."""

TYPESETTER_HINTS = ("athJax", "athjax", "katex", "KaTeX", "renderMath", "sciimath", "ASCIIMath")

TOGGLES = names("aria-controls aria-expanded data-bs-toggle data-toggle")
READ_ATTRIBUTES = (MATH_ATTRIBUTES | TOGGLES) | names(
    "alt alttext aria-hidden block class close colspan content data-lazy-src data-src data-type "
    "display encoding face hidden id itemprop itemtype linethickness mathvariant mode name "
    "notation open popover property reversed role rowspan separators shadowroot shadowrootmode "
    "src start style type value"
)
"""No other attribute reaches the parser."""

LITERAL_CLASSES = CODE_CLASSES | MATH_CLASSES


def is_literal_class(classes: str) -> bool:
    return not LITERAL_CLASSES.isdisjoint(classes.split()) or bool(CODE_CLASS_PART.search(classes))
