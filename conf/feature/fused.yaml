# NLPEI's feature. To concatenate other features, use 'feature/parts=[ac,dct]'.
defaults:
  - parts: [nl, sae_pssm]
  - _self_

_target_: siplab.features.Fused
weights: {}
