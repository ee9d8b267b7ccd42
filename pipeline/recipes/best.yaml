# For those who have more crawl than compute: the top of each language and domain, as DCLM and
# FineWeb-Edu keep. Languages that the model cannot score go. It needs no download.
junk:
  max_score: 0.25
quality:
  keep_top: 30%
