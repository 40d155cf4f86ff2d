# SIPEC, table 2, on human: the rotation forest.
defaults:
  - override /dataset: human
  - override /feature: ac
  - override /protocol: balanced_holdout_human_paper
  - override /classifier: rotation_forest_paper
