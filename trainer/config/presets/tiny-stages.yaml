# Every stage of the Llama 3 schedule at the size of `tiny`. Needs English, other languages, math
# and code. A model this small does not find the needle, so its stages advance at their budget.
extends: tiny
data: {mix: llama3}
train:
  steps: 300
  seq_len: 64
  batch_tokens: 512
  ramp:
    - {from_tokens: 40_000, batch_tokens: 1024, seq_len: 128}
    - {from_tokens: 160_000, mix: {general: 45, math: 27, code: 18, multilingual: 10}}
optimizer: {final_lr_share: 0.1}
long_context:
  lengths: [256, 512]
  rope_scaling: {original_length: 128}
  gate: {budget_tokens: 40_000, every: 10, on_budget: advance}
anneal:
  tokens: 60_000
  batch_tokens: 2048
  mix: {general: 30, math: 37, code: 25, multilingual: 8}
eval: {tokens: 4096, needles: 5}
