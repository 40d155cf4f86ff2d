# A faster variant of experiment=best, on ESM-2 8M. See docs/best.md.
defaults:
  - override /feature: esm2_vote
  - override /classifier: logistic_wide
