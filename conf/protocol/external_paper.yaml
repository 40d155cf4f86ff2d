# NLPEI's cross-species test.
defaults:
  - external
  - _self_

group: none
threshold: plain
