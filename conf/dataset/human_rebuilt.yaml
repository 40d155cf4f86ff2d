# The published human positives with a substitute set of negatives, which is not distributed.
_target_: siplab.load_human
name: human_rebuilt
negatives: ${oc.env:SIPLAB_HUMAN_NEGATIVES,null}
