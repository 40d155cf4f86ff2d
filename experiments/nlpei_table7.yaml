# NLPEI, table 7: both species, for comparison with the published metrics of other methods in the report.
defaults:
  - override /feature: fused
  - override /classifier: elm_paper
  - override /protocol: cv5_paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: human,yeast
