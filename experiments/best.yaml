# The most accurate config found. See docs/best.md.
defaults:
  - override /feature: esm2_35m_best
  - override /classifier: logistic_wide
