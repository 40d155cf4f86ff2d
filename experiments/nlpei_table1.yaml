# NLPEI, table 1: five folds on human.
defaults:
  - override /dataset: human
  - override /feature: fused
  - override /classifier: elm_paper
  - override /protocol: cv5_paper
