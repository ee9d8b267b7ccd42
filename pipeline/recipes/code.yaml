# For source trees, and files and diffs as JSONL or Parquet: dedups them, replaces their secrets.
# Of the heuristics, only those for code apply. No line is cut.
read:
  source_trees: true
  typed: {repository: string, path: string, programming_language: string}
extract:
  text_is: code
pii:
  max_density: 1
url_dedup:
  enabled: false # the diffs of one commit share its URL
line_dedup:
  enabled: false
boilerplate:
  enabled: false
domain:
  enabled: false
repetition:
  enabled: false
heuristics:
  code_and_math_min_words: 0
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
topic:
  enabled: false
blocklist:
  max_site_share: 1
