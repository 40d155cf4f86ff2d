# Each residue as its row of the PSSM, for a classifier with per-residue input.
_target_: siplab.features.PssmRows
