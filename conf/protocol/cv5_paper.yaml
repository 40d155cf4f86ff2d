# NLPEI's protocol: random folds and the classifier's default threshold.
defaults:
  - cv5
  - _self_

group: none
threshold: plain
