# Trains on `dataset` and tests on `test_dataset`.
_target_: siplab.External
drop_homologs: false # true also drops training proteins in a test protein's homology group
group: homology
threshold: mcc
inner_folds: 3
calibrate_on: null
train_share: 1.0
