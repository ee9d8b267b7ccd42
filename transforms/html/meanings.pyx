"""What the names of tags and attributes mean for pruning, by a hash of their bytes in any case."""

from transforms.html.scan cimport At

from transforms.html import markup
from transforms.html.markup import names

cdef Name[SLOTS] TABLE
NAMES = TABLE


cdef _learn(bytes text, int meaning):
    cdef uint64_t hash = hash_of(text, <At>text + len(text))
    cdef Name* name = look_up(hash)
    name.hash, name.meaning = hash, name.meaning | meaning


for meaning, members in {
    BOX: markup.BOXES - names("button noscript") | names("nav td th tr"),
    FORMATTING: markup.FORMATTING - {"a"},  # the parser compares their attributes
    MOSTLY_UNREAD: names("link meta source"),
    RAW_TEXT: names("iframe noembed noframes script style textarea title xmp"),
    SCRIPT: {"script"},
    STYLE: {"style"},
    DRAWING: {"svg"},
    FOREIGN: names("math svg"),
    INERT: names("noscript template"),
    PLAIN_TEXT: {"plaintext"},
    SHAPE: markup.SHAPES,
    LINK: {"a"},
    PARAGRAPH: {"p"},
    DIV: {"div"},
    LIST: {"ul"},
    CONTENT: names("article body h1 main pre"),
    MENU: names("footer nav"),
    MAY_BE_A_MENU: names("aside center div dl form header li menu ol section ul"),
    FRAME: {"iframe"},
    CLASS: {"class"},
    ROLE: {"role"},
    READ: markup.READ_ATTRIBUTES,
    PRESENT: {"href"},
    STYLING: {"style"},
    KIND: names("media type"),
    ADDRESS: {"src"},
}.items():
    for member in members:
        _learn(member.encode(), meaning)
