# ESM-2 embeddings.
defaults:
  - parts: [esm2]
  - _self_

_target_: siplab.features.Fused
weights: {}
