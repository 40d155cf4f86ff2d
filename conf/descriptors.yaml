# Each line is an option of `feature=` and of `feature/parts=[...]`, with its parameters and its search space for `tune`.
# See docs/descriptors.md.

# Baselines
composition: {_target_: siplab.features.Composition}
length: {_target_: siplab.features.Length}

# The PSSM summaries of SIPEC and NLPEI
ac: {_target_: siplab.features.AutoCovariance, lag: 5, space: {lag: 'choice(1, 2, 3, 5, 7, 10)'}}
dct: {_target_: siplab.features.DiscreteCosine, rows: 20, space: {rows: 'choice(1, 2, 5, 10, 20, 40)'}}
profile_product: {_target_: siplab.features.ProfileProduct}

# POSSUM's descriptors of the PSSM
aac_pssm: {_target_: siplab.features.descriptors.pssm.aac_pssm, scale: raw, space: {scale: [raw, sigmoid]}}
d_fpssm: {_target_: siplab.features.descriptors.pssm.d_fpssm}
smoothed_pssm: {_target_: siplab.features.descriptors.pssm.smoothed_pssm, flank: 3, rows: 50, scale: raw, space: {flank: [1, 3, 5], rows: [10, 25, 50]}}
ab_pssm: {_target_: siplab.features.descriptors.pssm.ab_pssm, blocks: 20, scale: raw, space: {blocks: [2, 5, 10, 20]}}
pssm_composition: {_target_: siplab.features.descriptors.pssm.pssm_composition, scale: raw, space: {scale: [raw, sigmoid]}}
rpm_pssm: {_target_: siplab.features.descriptors.pssm.rpm_pssm}
s_fpssm: {_target_: siplab.features.descriptors.pssm.s_fpssm, ceiling: 7, space: {ceiling: [3, 7, 127]}}
dpc_pssm: {_target_: siplab.features.descriptors.pssm.dpc_pssm, scale: raw, space: {scale: [raw, sigmoid]}}
k_separated_bigrams_pssm: {_target_: siplab.features.descriptors.pssm.k_separated_bigrams_pssm, distance: 1, scale: probability, space: {distance: [1, 2, 3, 4, 7]}}
tri_gram_pssm: {_target_: siplab.features.descriptors.pssm.tri_gram_pssm, scale: probability, space: {scale: [probability, sigmoid]}}
eedp: {_target_: siplab.features.descriptors.pssm.eedp, scale: raw, space: {scale: [raw, sigmoid]}}
edp: {_target_: siplab.features.descriptors.pssm.edp, scale: raw, space: {scale: [raw, sigmoid]}}
tpc_pssm: {_target_: siplab.features.descriptors.pssm.tpc_pssm, scale: sigmoid, space: {scale: [sigmoid, probability]}}
rpssm: {_target_: siplab.features.descriptors.pssm.rpssm, scale: raw, space: {scale: [raw, sigmoid]}}
pse_pssm: {_target_: siplab.features.descriptors.pssm.pse_pssm, distance: 1, scale: standard, space: {distance: [1, 2, 3, 4, 7]}}
dp_pssm: {_target_: siplab.features.descriptors.pssm.dp_pssm, lag: 5, scale: standard, space: {lag: [1, 2, 5, 10]}}
pssm_ac: {_target_: siplab.features.AutoCovariance, lag: 10, space: {lag: [2, 5, 10, 20]}}
pssm_cc: {_target_: siplab.features.descriptors.pssm.pssm_cc, lag: 10, scale: raw, space: {lag: [1, 2, 5, 10]}}
aadp_pssm: {_target_: siplab.features.descriptors.pssm.aadp_pssm, scale: raw, space: {scale: [raw, sigmoid]}}
aatp: {_target_: siplab.features.descriptors.pssm.aatp, scale: sigmoid, space: {scale: [sigmoid, probability]}}
medp: {_target_: siplab.features.descriptors.pssm.medp, scale: raw, space: {scale: [raw, sigmoid]}}

# Descriptors of the sequence
dipeptides: {_target_: siplab.features.descriptors.sequence.dipeptides}
cksaap: {_target_: siplab.features.descriptors.sequence.cksaap, gap: 3, space: {gap: [1, 3, 5]}}
ctd: {_target_: siplab.features.descriptors.sequence.ctd}
conjoint_triads: {_target_: siplab.features.descriptors.sequence.conjoint_triads}
paac: {_target_: siplab.features.descriptors.sequence.paac, lag: 30, weight: 0.05, space: {lag: [3, 10, 30], weight: [0.01, 0.05, 0.1]}}
apaac: {_target_: siplab.features.descriptors.sequence.apaac, lag: 30, weight: 0.05, space: {lag: [3, 10, 30], weight: [0.01, 0.05, 0.1]}}
qso: {_target_: siplab.features.descriptors.sequence.qso, lag: 30, weight: 0.1, space: {lag: [3, 10, 30], weight: [0.01, 0.05, 0.1]}}
moreau_broto: {_target_: siplab.features.descriptors.sequence.moreau_broto, lag: 30, space: {lag: [3, 10, 30]}}
moran: {_target_: siplab.features.descriptors.sequence.moran, lag: 30, space: {lag: [3, 10, 30]}}
geary: {_target_: siplab.features.descriptors.sequence.geary, lag: 30, space: {lag: [3, 10, 30]}}
