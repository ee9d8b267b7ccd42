model: {layers: 2, dim: 64, ffn_dim: 96, heads: 4, kv_heads: 2, init_std: 0.08}
tokenizer: {vocab_size: 448}
data: {held_out: 0.1}
train: {steps: 6, seq_len: 32, batch_tokens: 160}
# The large eps keeps Adam from blowing a gradient of rounding size up to a full step, which would
# make single weights differ between layouts.
optimizer: {lr: 3e-3, warmup_steps: 2, eps: 1e-5}
runtime: {device: cpu, precision: float32}
eval: {tokens: 200, needles: 2}
