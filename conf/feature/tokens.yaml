# Each residue as an integer from 0 to 20, for a classifier with per-residue input.
_target_: siplab.features.Tokens
