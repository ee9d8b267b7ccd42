"""A page's text as PDFium finds it: stretches of words on one line, and where they stand."""

import ctypes
import math
import re
from collections import Counter
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as raw

MAX_SPACE = 0.75
"""In font sizes. A wider gap may part two columns."""
MAX_RISE = 0.55
"""An index or an exponent stays on its line."""
_WORD = re.compile(r"[^\s\x02]*\x02|[^\s\x02]+")
"""PDFium gives a hyphen at the end of a line as \\x02, with no break after it."""
_TYPEWRITER = re.compile(rb"(?i:courier|mono(?!type)|consol|menlo|typewriter)|CMTT|SFTT|txtt")


@dataclass(slots=True)
class Piece:
    """In points. `y` is the baseline's, and grows down the page however that is turned."""

    text: str
    left: float
    right: float
    y: float
    size: float
    is_code: bool = False
    has_cells: bool = False
    """Of a whole line: it is a table's row, or a formula with its number."""
    is_column_end: bool = False
    """Of a whole line: it is full, and the column's last but for footnotes."""

    @property
    def width(self) -> float:
        return self.right - self.left


class _Words:
    def __init__(self, page: pdfium.PdfTextPage) -> None:
        self.page = page.raw
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._font = ctypes.create_string_buffer(128)

    def placed(self, text: str, first: int, last: int) -> tuple[int, Piece]:
        """With the quarter turns of its direction; -1 for a slant, such as a watermark's."""
        page, box, matrix = self.page, self._box, self._matrix
        raw.FPDFText_GetMatrix(page, first, matrix)
        raw.FPDFText_GetCharOrigin(page, first, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(page, last, box)
        size = abs(raw.FPDFText_GetFontSize(page, first)) * math.hypot(matrix.c, matrix.d)
        angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        x, y = self._x.value, self._y.value
        if not math.isfinite(angle + size + x + y + box.left + box.right + box.top + box.bottom):
            return -1, Piece(text, 0, 0, 0, 1)
        turns = round(angle) % 4
        start, end, down = (
            (x, box.right, -y),
            (y, box.top, x),
            (-x, -box.left, y),
            (-y, -box.bottom, -x),
        )[turns]
        piece = Piece(text, min(start, end), max(start, end), down, max(size, 1))
        return (turns if abs(angle - round(angle)) < 0.1 else -1), piece

    def is_typewriter(self, index: int) -> bool:
        size = raw.FPDFText_GetFontInfo(self.page, index, self._font, len(self._font), None)
        return 0 < size <= len(self._font) and bool(_TYPEWRITER.search(self._font.value))


def pieces_of(page: pdfium.PdfTextPage) -> list[Piece]:
    """Those in the page's main direction. The rest are stamps and the labels of axes."""
    codes = (raw.FPDFText_GetUnicode(page.raw, index) for index in range(page.count_chars()))
    text = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
    words, found = _Words(page), list[tuple[int, Piece]]()
    end = 0
    for match in _WORD.finditer(text):
        turns, word = words.placed(match[0].replace("\x02", "-"), match.start(), match.end() - 1)
        if found and found[-1][0] == turns and _goes_on(piece := found[-1][1], word):
            is_break = "\n" in text[end : match.start()] and word.left - piece.right < word.size / 8
            piece.text += word.text if is_break else f" {word.text}"
            piece.left, piece.right = min(piece.left, word.left), max(piece.right, word.right)
            piece.is_code = piece.is_code and words.is_typewriter(match.start())
            if word.size > 1.1 * piece.size and len(piece.text) < 2 * len(word.text) + 4:
                piece.y, piece.size = word.y, word.size  # it began with a footnote's mark
        else:
            word.is_code = words.is_typewriter(match.start())
            found.append((turns, word))
        end = match.end()
    sizes: Counter[int] = Counter()
    for turns, piece in found:
        sizes[turns] += len(piece.text) * (turns >= 0)
    return [piece for turns, piece in found if turns >= 0 and turns == sizes.most_common(1)[0][0]]


def _goes_on(piece: Piece, word: Piece) -> bool:
    size = max(piece.size, word.size)
    gap = max(word.left - piece.right, piece.left - word.right)
    return abs(word.y - piece.y) < MAX_RISE * size and gap < MAX_SPACE * size
