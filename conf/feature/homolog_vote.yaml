# A baseline: the labels of a protein's homologs in the training set.
defaults:
  - parts: [homolog_vote]
  - _self_

_target_: siplab.features.Fused
weights: {}
