# Every descriptor compared with composition and ESM-2, with one classifier. See docs/descriptors.md.
defaults:
  - override /classifier: logistic
  - override /protocol: cv5

classifier:
  C: 0.003 # strong L2 regularization, for thousands of features

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      feature: "composition,esm2,aac_pssm,d_fpssm,smoothed_pssm,ab_pssm,pssm_composition,rpm_pssm,s_fpssm,dpc_pssm,\
        k_separated_bigrams_pssm,tri_gram_pssm,eedp,edp,tpc_pssm,rpssm,pse_pssm,dp_pssm,pssm_ac,pssm_cc,\
        aadp_pssm,aatp,medp,dipeptides,cksaap,ctd,conjoint_triads,paac,apaac,qso,moreau_broto,moran,geary"
