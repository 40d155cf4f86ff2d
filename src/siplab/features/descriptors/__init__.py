"""Published fixed-length descriptors: POSSUM's PSSM descriptors in `pssm`, and sequence descriptors in `sequence`."""
