# SIPEC, table 1, on yeast: the rotation forest.
defaults:
  - override /dataset: yeast
  - override /feature: ac
  - override /protocol: balanced_holdout_yeast_paper
  - override /classifier: rotation_forest_paper
