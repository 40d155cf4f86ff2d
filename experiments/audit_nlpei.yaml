# NLPEI with random and with homology-grouped folds, on yeast and on yeast_clean.
defaults:
  - override /feature: fused
  - override /classifier: elm_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: yeast,yeast_clean
      protocol: cv5_paper,cv5_grouped_paper
