# NLPEI, table 5: other features on human, and the autoencoder alone, which the paper lacks.
defaults:
  - override /dataset: human
  - override /classifier: elm_paper
  - override /protocol: cv5_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      feature: ac,dct,nl,sae_pssm,fused
