"""Every number that the model sees, in the order of its inputs.

Counts come first, and the model sees their logarithms. Shares and flags follow the blank
line. "Prose" is a block's letters outside links, scaled down if the block is short. The "title" is
the block that is most like a headline, the "best" box has the most prose in paragraphs of its own,
and the "peak" is its longest paragraph. "Kin" have the same tags and classes, and "peers" the
same path of boxes above them.
"""

cdef enum:
    GENRES = 7

cdef struct BlockFeatures:
    float size  # in letters; a CJK character is 2.5
    float stops
    float commas
    float breaks
    float images
    float same_openings  # other blocks that begin alike
    float kin
    float kin_mean_prose
    float levels_to_title  # from the title up to the box that holds both
    float levels_to_peak
    float prose_since_title
    float links_to_title  # blocks of links between the two
    float links_to_peak
    float blocks_to_title
    float blocks_before_best
    float blocks_after_best
    float page_prose
    float page_blocks
    float peers
    float peers_mean_prose
    float blocks_since_heading
    float later_headlines  # between the title and it
    float title_words
    float cues

    float length  # as a share of a full paragraph
    float page_share  # its root
    float link_share
    float has_link
    float emphasis_share
    float capital_share
    float digit_share
    float sign_share
    float cjk_share
    float ends_sentence
    float ends_in_colon
    float ends_in_ellipsis
    float ends_in_arrow
    float is_h1
    float is_h2
    float is_lower_heading
    float is_row
    float has_math
    float is_code
    float is_menu
    float is_hidden
    float is_like_title  # the page's `title` element
    float is_first_opening
    float position
    float prose_before
    float kin_prose_share
    float side_of_title  # -1 before it, 1 after it
    float prose_with_title  # the share of the page's that the box around both holds
    float prose_with_peak
    float page_plain_share  # of text outside links
    float peers_prose_share
    float peers_link_share
    float is_peer_of_peak
    float share_in_title  # of its words
    float share_of_title
    float share_in_description
    float share_of_description
    float share_in_peak  # in the peak's peers
    float share_repeated
    float share_of_cues
    float is_numbered
    float is_folded

cdef struct BoxFeatures:
    float size
    float blocks
    float mean_prose
    float images
    float code_blocks
    float kin
    float children
    float prose_since_title

    float page_share
    float plain_share
    float prose_share
    float share_of_page_prose
    float share_of_parent_prose
    float repeated_share
    float hidden_share
    float votes  # the prose of its own paragraphs, as a share of the best box's
    float kin_prose_share
    float prose_before
    float prose_to_end
    float is_after_title
    float holds_title
    float opens_parent
    float closes_parent
    float holds_peak
    float holds_summary  # the block that is most like the page's description
    float opens_with_heading
    float opens_with_link
    float heading_share
    float link_block_share
    float[GENRES] is_of_genre  # the page
