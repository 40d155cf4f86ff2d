# The mean word2vec vector of a protein's k-mers.
defaults:
  - parts: [nl]
  - _self_

_target_: siplab.features.Fused
weights: {}
