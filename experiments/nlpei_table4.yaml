# NLPEI, table 4: other classifiers on yeast.
defaults:
  - override /dataset: yeast
  - override /feature: fused
  - override /protocol: cv5_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifier: elm_paper,knn_paper,rf
