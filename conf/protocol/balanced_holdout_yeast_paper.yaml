# The test set sizes that match SIPEC's yeast tables.
defaults:
  - balanced_holdout_paper
  - _self_

test_positives: 100
test_negatives: 780
