# SIPEC's protocol as the paper describes it: a random sixth as the test set, and the default threshold.
defaults:
  - balanced_holdout
  - _self_

group: none
threshold: plain
