# The Llama 3 paper's recipe. Lines marked "ours" fill in what the paper leaves open.
model:
  layers: 126
  dim: 16384
  ffn_dim: 53248
  heads: 128
  kv_heads: 8
  init_std: 0.006  # ours
tokenizer: {vocab_size: 128_256, sample_characters: 2e9}
data: {mix: llama3}
train:
  steps: 1_200_000
  seq_len: 4096
  batch_tokens: 4_194_304
  ramp:
    - {from_tokens: 252e6, batch_tokens: 8_388_608, seq_len: 8192}
    - {from_tokens: 2.87e12, batch_tokens: 16_777_216}
optimizer: {lr: 8e-5, warmup_steps: 8000, final_lr_share: 0.01}
long_context:
  lengths: [16_384, 32_768, 49_152, 65_536, 98_304, 131_072]  # six stages; their lengths are ours
  batch_tokens: 12_582_912  # ours: a whole number of sequences at each length
  rope_scaling: {factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_length: 8192}
  gate: {budget_tokens: 133e9, min_tokens: 10e9, every: 500}  # 800B in all; the rest is ours
anneal:
  tokens: 40e6
  batch_tokens: 4_194_304  # ours
  mix: {general: 30, math: 37, code: 25, multilingual: 8}  # ours
# Data 64 on 8,192 GPUs and 128 on 16,384. At 128K, context 16 leaves 4 or 8 of that.
parallel: {tensor: 8, pipeline: 16, context_tokens: 8192, planned_gpus: 8192}
runtime: {activation_checkpointing: true, micro_batch_tokens: 8192}  # ours
checkpoint: {every: 250}
