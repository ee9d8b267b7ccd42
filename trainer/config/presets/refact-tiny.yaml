# The recipe of refact-1.6b at the size of `tiny`. All documents are cut for filling in the middle.
extends: tiny
model: {kv_heads: 1, positions: alibi, norm: layer, init_std: 0.06}
data:
  fim:
    all: {rate: 0.5, spm: 0.5, window: 300}  # a window fits in the context
train: {dropout: 0.1, dropout_until: 0.2}
optimizer:
  name: lion
  lr: 5e-4
  embedding_lr_share: 1
  warmup_steps: 20
  betas: [0.95, 0.98]
  weight_decay: 0.8
  decay: linear
  final_lr_share: 0
