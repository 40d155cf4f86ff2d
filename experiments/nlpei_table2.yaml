# NLPEI, table 2: five folds on yeast.
defaults:
  - override /dataset: yeast
  - override /feature: fused
  - override /classifier: elm_paper
  - override /protocol: cv5_paper
