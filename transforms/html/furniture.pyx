"""Takes out of the kept blocks what is plainly not text, and what the page says twice."""

from transforms.html.features cimport Features
from transforms.html.page cimport TEXT, Block

from transforms.html import phrases
from transforms.html.flow import flow
from transforms.html.hints import Hint
from transforms.html.marks import LITERAL, MATH

cdef int ADVERT = Hint.ADVERT, GALLERY = Hint.GALLERY, CAPTION = Hint.CAPTION, QUOTE = Hint.QUOTE
cdef int LABEL = 60  # letters, at most
cdef int PARAGRAPH = 100
cdef int MAX_DIALOG = 10  # blocks
cdef int MAX_RUN = 300  # blocks
cdef int MAX_QUOTES = 50  # and blocks of each; all are looked for in the whole text


cdef drop_furniture(list blocks, Features seen, unsigned char[::1] keep):
    """Labels of adverts and buttons, notices, and a gallery's captions beside a text."""
    cdef const double[::1] size = seen.size
    cdef const int[::1] level = seen.level
    cdef Block block
    cdef int i
    cdef double letters = 0
    cdef str text
    cdef list captions = [], notices = []
    for i, block in enumerate(blocks):
        if not keep[i] or block.kind != TEXT:
            continue
        text = block.text.strip().lower() if size[i] < LABEL else None
        if text is not None and block.hints & ADVERT:
            keep[i] = not _is_slot(blocks, i)
        elif text and not level[i] and LITERAL not in text and phrases.LABEL.fullmatch(text):
            keep[i] = block.label.startswith(("li ", "dt "))  # then it is the text's subject
        elif level[i] == 3 and text in phrases.ADVERT_HEADINGS:
            keep[i] = False
        if block.hints & GALLERY:
            if block.hints & CAPTION or (text and phrases.COUNTER.fullmatch(text)):
                captions.append(i)
                continue
        letters += size[i]
        if size[i] < 6 * PARAGRAPH and "ookie" in block.text:
            notices.append(i)
        elif size[i] < 3 * PARAGRAPH and block.label.startswith("noscript"):
            keep[i] &= "javascript" not in block.text.lower()
    for i in captions if letters > 3 * PARAGRAPH else ():
        keep[i] = False
    for i in notices if len(notices) <= 2 else ():  # more make a text about cookies
        if phrases.COOKIE_NOTICE.search(blocks[i].text.lower()):
            keep[i] = False
        _drop_dialog(blocks, seen, i, keep)


cdef _drop_dialog(list blocks, Features seen, int notice, unsigned char[::1] keep):
    """The small box that holds a word about cookies and a button to accept them."""
    cdef int i, start, end, box = seen.box[notice]
    for i in range(notice + 1, min(notice + MAX_DIALOG, len(blocks))):
        text = blocks[i].text[:LABEL].strip().lower()
        if blocks[i].label.startswith(("button", "a ")) and phrases.ACCEPT.match(text):
            while seen.end[box] <= i:
                box = seen.parent[box]
            start, end = seen.start[box], seen.end[box]
            if end - start <= MAX_DIALOG and 1 not in seen.level[start:end]:
                keep[start:end] = False
            return


cdef bint _is_slot(list blocks, int i) except -1:
    """Whether the box that calls itself an advert is small, and not what the page is for."""
    cdef int j, count = 0
    for j in range(max(i - 3, 0), min(i + 4, len(blocks))):
        count += (<Block>blocks[j]).hints & ADVERT > 0
    return count <= 3 and count < len(blocks)


cdef drop_repeats(list blocks, Features seen, unsigned char[::1] keep):
    """A layout's second copy of a paragraph, and quotations of what the page says elsewhere."""
    cdef const double[::1] size = seen.size
    cdef Block block
    cdef int i, first
    cdef dict paragraphs = {}
    cdef list quotes = []
    for i, block in enumerate(blocks):
        if block.hints & QUOTE:
            if not quotes or quotes[-1][1] != i:
                quotes.append([i, i])
            quotes[-1][1] += 1
        elif keep[i] and block.kind == TEXT and size[i] >= LABEL:
            first = paragraphs.setdefault(block.text.strip(), i)
            if first < i and _stands_twice(blocks, first, i, keep):
                keep[i : 2 * i - first] = False
            elif first < i and (<Block>blocks[first]).path != block.path:
                keep[i] = MATH in block.text
    quotes = [(start, end) for start, end in quotes if any(keep[start:end])]
    if quotes:
        said = [b.text for i, b in enumerate(blocks) if keep[i] and not (<Block>b).hints & QUOTE]
        elsewhere = _plain(" ".join(said))
        for start, end in quotes[:MAX_QUOTES]:
            _drop_quote(blocks, start, end, elsewhere, keep)


cdef bint _stands_twice(list blocks, int first, int second, unsigned char[::1] keep) except -1:
    """Whether a run of kept blocks is followed at once by its copy, as for another screen."""
    cdef int i, length = second - first
    if length > MAX_RUN or second + length > len(blocks):
        return False
    for i in range(first, second):
        if (<Block>blocks[i]).text.strip() != (<Block>blocks[i + length]).text.strip():
            return False
    for i in range(first, second):
        keep[i] |= keep[i + length]
    return True


cdef _drop_quote(list blocks, int start, int end, str elsewhere, unsigned char[::1] keep):
    """With the line that names its author. What the page has nowhere else stays."""
    cdef int i
    quoted = blocks[start : min(end, start + MAX_QUOTES)]
    texts = [_plain(block.text).strip("\"“”'.…[] ") for block in quoted]
    if not any([len(text) >= 20 and text in elsewhere for text in map(_unattributed, texts)]):
        return
    for i, text in enumerate(texts, start):
        is_frame = len(text) < PARAGRAPH and phrases.AROUND_A_QUOTE.search(text.lower())
        if is_frame or _unattributed(text) in elsewhere:
            keep[i] = False
    if start and len(before := blocks[start - 1].text.strip()) < PARAGRAPH:
        if (match := phrases.ATTRIBUTION.search(before.lower())) and len(before) - match.end() < 30:
            keep[start - 1] = False


cdef str _unattributed(str text):
    match = phrases.ATTRIBUTION.search(text[:PARAGRAPH].lower())
    return text[match.end() :].lstrip("↑ ") if match else text


cdef str _plain(str text):
    return flow(text).replace("\n", " ")
