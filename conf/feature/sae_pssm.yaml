# The encoding of the PSSM by a stacked autoencoder.
defaults:
  - parts: [sae_pssm]
  - _self_

_target_: siplab.features.Fused
weights: {}
