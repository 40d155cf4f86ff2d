# Strain S288c only, one record for each sequence: 710 positives and 4,338 negatives.
_target_: siplab.load_yeast_clean
name: yeast_clean
