# SIPEC, table 6, on human: for comparison with the published metrics of other methods in the report.
defaults:
  - override /dataset: human
  - override /feature: ac
  - override /protocol: balanced_holdout_human_paper
  - override /classifier: rotation_forest_paper
