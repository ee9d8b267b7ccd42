# FineWeb's steps and thresholds; docs/llama3.md lists where this differs from the original.
# Curate one snapshot at a time, as they did. This recipe downloads a list and a model.
blocklist:
  lists: https://dsi.ut-capitole.fr/blacklists/download/adult.tar.gz
  max_site_share: 1
extract:
  extractor: trafilatura
  favor_precision: true
  include_comments: false
pii:
  max_density: 1
language:
  model: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin
  keep: en
  min_score: 0.65
url_dedup:
  enabled: false
minhash:
  shingle_words: 5
  bands: 14
  rows: 8
  min_similarity: 0 # one equal band is enough
  min_own_words: null
line_dedup:
  enabled: false
boilerplate:
  enabled: false
repetition:
  as_published: true
  max_line_coverage: 1 # cuts no line
  max_duplicate_line_chars: 0.01
heuristics:
  min_words: 50
  max_words: 100000
  spare_paragraphs: false
  max_keyword_share: 1
  max_signs: 1
  min_sentence_lines: 0.12
  max_short_lines: 0.67
  max_lines_per_word: 0.3
dirty_words:
  enabled: false
safety:
  enabled: false
junk:
  enabled: false
token_kl:
  enabled: false
quality:
  enabled: false
