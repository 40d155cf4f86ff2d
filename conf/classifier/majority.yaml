# Always predicts the majority class of the training set.
_target_: sklearn.dummy.DummyClassifier
strategy: most_frequent
space: {} # no parameters to tune
