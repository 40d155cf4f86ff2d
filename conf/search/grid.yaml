defaults:
  - bayesian
  - _self_

sampler: grid
trials: null # null evaluates every grid point
