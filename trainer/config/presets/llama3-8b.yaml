# The 405B schedule at the paper's shape and peak learning rate for 8B.
extends: llama3-405b
model: {layers: 32, dim: 4096, ffn_dim: 14336, heads: 32, kv_heads: 8, init_std: 0.02}
optimizer: {lr: 3e-4}
parallel: {tensor: 1, pipeline: 1, context: 2, context_tokens: null, planned_gpus: 64}
runtime: {micro_batch_tokens: 32_768}
checkpoint: {every: 1000}
