# The feature of experiment=best: the mean and maximum of every second layer of ESM-2 35M, the length and the homolog vote.
defaults:
  - parts: [esm2, length, homolog_vote]
  - _self_

_target_: siplab.features.Fused
parts:
  esm2:
    model: facebook/esm2_t12_35M_UR50D
    layers: [2, 4, 6, 8, 10, 12]
    pooling: [mean, max]
    space:
      layers: null
      pooling: null
  homolog_vote:
    prior_bits: 0.25
    power: 2.5
    per_residue: true
    space:
      evalue: null
      prior_bits: tag(log, interval(0.05, 1))
      power: interval(1, 4)
weights:
  length: 10
  homolog_vote: 20
  space:
    homolog_vote: tag(log, interval(5, 60))
