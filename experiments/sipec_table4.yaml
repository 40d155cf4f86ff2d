# SIPEC, table 4, on human: the SVM compared with the rotation forest.
defaults:
  - override /dataset: human
  - override /feature: ac
  - override /protocol: balanced_holdout_human_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifier: rotation_forest_paper,svm_paper
