# NLPEI, table 3: other classifiers on human.
defaults:
  - override /dataset: human
  - override /feature: fused
  - override /protocol: cv5_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifier: elm_paper,knn_paper,rf
