# About a minute on two CPU cores.
model: {layers: 4, dim: 128, ffn_dim: 384, heads: 4, kv_heads: 2, tie_embeddings: true, init_std: 0.05}
tokenizer: {vocab_size: 4096, sample_characters: 5e6}
data: {held_out: 0.05}
train: {steps: 450, seq_len: 128, batch_tokens: 1024}
optimizer:
  name: muon
  lr: 8e-3
  embedding_lr_share: 4
  momentum: 0.88
  betas: [0.7, 0.985]
  warmup_steps: 15
  decay: wsd
  decay_share: 0.6
  final_lr_share: 0.02
checkpoint: {every: 100}
eval: {every: 150, tokens: 16384}
