# Logistic regression with strong L2 regularization, for thousands of embedding dimensions.
defaults:
  - logistic
  - _self_

C: 0.0003
space:
  C: tag(log, interval(1e-5, 1e-2))
