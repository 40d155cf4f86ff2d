# NLPEI, table 8: trained on one species and tested on the other.
defaults:
  - override /feature: fused
  - override /classifier: elm_paper
  - override /protocol: external_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: yeast,human
      test_dataset: human,yeast
