# Section 3.1 of the Llama 3 paper; docs/llama3.md sets each of its steps beside a setting.
# Meta published no lists, no classifiers and one threshold, so public ones stand in for them.
# This recipe downloads them, and needs the `classifiers` extra.
blocklist:
  lists: https://dsi.ut-capitole.fr/blacklists/download/blacklists.tar.gz
language:
  model: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin
repetition:
  as_published: true
# The paper has no such models: its blocklist, dirty words and quality models do this work.
boilerplate:
  enabled: false
safety:
  enabled: false
junk:
  enabled: false
line_dedup:
  cut: all
  max_count: 6
  bucket_documents: 30000000
quality:
  # An encoder that learned from an LLM's scores of 0 to 5, behind our own model.
  transformer: HuggingFaceFW/fineweb-edu-classifier
  transformer_min_score: 1
