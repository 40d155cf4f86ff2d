# NLPEI's protocol with one change: folds are grouped by homology.
defaults:
  - cv5_paper
  - _self_

group: homology
