# `tiny` as release 0.2 had it, for the runs that were begun then.
model: {layers: 4, dim: 128, ffn_dim: 384, heads: 4, kv_heads: 2, tie_embeddings: true, init_std: 0.06}
tokenizer: {vocab_size: 4096, sample_characters: 5e6}
data: {held_out: 0.05}
train: {steps: 450, seq_len: 128, batch_tokens: 1024}
optimizer: {lr: 1.5e-3, warmup_steps: 20}
checkpoint: {every: 100}
eval: {every: 150, tokens: 16384}
