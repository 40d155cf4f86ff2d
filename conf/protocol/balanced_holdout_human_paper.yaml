# The test set sizes that match SIPEC's human tables.
defaults:
  - balanced_holdout_paper
  - _self_

test_positives: 40
test_negatives: 2460
