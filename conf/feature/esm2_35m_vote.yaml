# The feature of experiment=best_states: the mean of every layer of ESM-2 35M, the length and the homolog vote.
defaults:
  - parts: [esm2, length, homolog_vote]
  - _self_

_target_: siplab.features.Fused
parts:
  esm2:
    model: facebook/esm2_t12_35M_UR50D
    layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    pooling: [mean]
    space:
      layers: choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], [2, 4, 6, 8, 10, 12], [12])
  homolog_vote:
    prior_bits: 0.25
    power: 2.5
    per_residue: true
    totals: false
    space:
      prior_bits: tag(log, interval(0.1, 1))
weights:
  length: 30
  homolog_vote: 8
