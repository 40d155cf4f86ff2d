_target_: siplab.BalancedHoldout
repeats: 5
test_share: 0.16666666666666666
test_positives: null # an explicit count, used instead of the fraction
test_negatives: null
group: homology
threshold: mcc
inner_folds: 3
calibrate_on: null
train_share: 1.0
