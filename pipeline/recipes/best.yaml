# For those who have more crawl than compute: the top of each language and domain, as DCLM and
# FineWeb-Edu keep. Languages that the model cannot score go. It needs no download.
boilerplate:
  max_score: 0.3
heuristics:
  min_sentence_lines: {en: 0.25}
junk:
  max_score: 0.3
quality:
  keep_top: 25%
