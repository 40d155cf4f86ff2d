# SIPEC, table 3, on yeast: the SVM compared with the rotation forest.
defaults:
  - override /dataset: yeast
  - override /feature: ac
  - override /protocol: balanced_holdout_yeast_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifier: rotation_forest_paper,svm_paper
