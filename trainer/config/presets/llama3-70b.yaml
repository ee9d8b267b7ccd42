# The 405B schedule at the paper's shape and peak learning rate for 70B.
extends: llama3-405b
model: {layers: 80, dim: 8192, ffn_dim: 28672, heads: 64, kv_heads: 8, init_std: 0.01}
optimizer: {lr: 1.5e-4}
parallel: {tensor: 8, pipeline: 1, context_tokens: null, planned_gpus: 256}
runtime: {micro_batch_tokens: 32_768}
