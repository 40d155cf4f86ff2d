"""The `Profiles` transformer and its two PSSM engines."""
