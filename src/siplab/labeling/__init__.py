"""Labels from UniProt comments, interaction exports and PDB assemblies."""
