# Whether a protein self-interacts, and its subunit count. Requires a `subunits` column, as in dataset=states.
_target_: siplab.Subunits
counts: [2, 3, 4, 6] # every other count above 1 is pooled as "other"
