# Logistic regression on other classifiers' scores from grouped inner folds. A search includes the members' search spaces.
# Add a member with +classifier@classifier.members.rf=rf, and remove one with '~classifier.members.boosting'.
defaults:
  - logistic@members.logistic
  - kernel_ridge@members.kernel_ridge
  - boosting@members.boosting
  - _self_

_target_: siplab.classifiers.StackClassifier
folds: 3
C: 1.0
random_state: ${seed}
members:
  kernel_ridge:
    n_centres: 1000
space:
  C: tag(log, interval(0.01, 10))
