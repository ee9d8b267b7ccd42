from transforms.html cimport words
from transforms.html.echoes cimport Echo, Echoes
from transforms.html.page cimport Page

cdef struct Amounts:
    double prose, link_share, size, plain, images, code, repeated, hidden, headings, headlines

cdef struct BlockFacts:
    Amounts own
    Amounts before  # of all earlier blocks
    int[words.COUNTS] classes
    Echo echo
    int characters, ending
    bint is_title, is_first

cdef struct BoxFacts:
    Amounts inside
    double votes  # the prose of its own paragraphs, as in Readability
    int children, depth
    int[2] shared  # the smallest box that also holds the title, and the peak

cdef struct Kin:  # what has one label, one opening or one path
    int blocks, boxes
    int level  # of a heading, plus one
    double block_prose, box_prose, link_share


cdef class Survey:
    cdef list blocks, texts, bags
    cdef int count, label_count, title_at, peak, best, summary, genres
    cdef Echoes echoes
    cdef bint has_title
    cdef int[::1] box, block_label, opening, peers, heading, level, parent, start, end, box_label
    cdef bytearray block_memory, box_memory, kin_memory
    cdef BlockFacts* facts
    cdef BoxFacts* boxes
    cdef Kin* kin
    cdef Kin* paths

    cdef read_tree(self, list boxes, dict labels)
    cdef read_labels(self, dict labels)
    cdef read_blocks(self, str title)
    cdef add_up_boxes(self)
    cdef read_echoes(self, Page page)
