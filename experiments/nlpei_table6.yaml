# NLPEI, table 6: other features on yeast, and the autoencoder alone, which the paper lacks.
defaults:
  - override /dataset: yeast
  - override /classifier: elm_paper
  - override /protocol: cv5_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      feature: ac,dct,nl,sae_pssm,fused
