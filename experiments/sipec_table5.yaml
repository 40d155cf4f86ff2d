# SIPEC, table 5, on yeast: for comparison with the published metrics of other methods in the report.
defaults:
  - override /dataset: yeast
  - override /feature: ac
  - override /protocol: balanced_holdout_yeast_paper
  - override /classifier: rotation_forest_paper
