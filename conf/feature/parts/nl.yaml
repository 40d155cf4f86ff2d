nl:
  _target_: siplab.features.KmerSkipGram
  k: 4
  dimensions: 100
  window: 5
  epochs: 5
  negative: 1
  min_count: 1
  random_state: ${seed}
  backend: torch # or gensim, which requires the `nl` extra
  space:
    k: choice(3, 4)
    dimensions: choice(50, 100, 200)
    window: choice(3, 5, 10)
