# Precomputed feature vectors. Set feature.parts.precomputed.path=FILE.h5
defaults:
  - parts: [precomputed]
  - _self_

_target_: siplab.features.Fused
weights: {}
