# SIPEC's method on the same folds as audit_nlpei.
defaults:
  - override /feature: ac
  - override /classifier: rotation_forest_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: yeast,yeast_clean
      protocol: cv5_paper,cv5_grouped_paper
