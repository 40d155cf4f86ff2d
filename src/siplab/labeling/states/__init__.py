"""Oligomeric states from PDB assemblies and UniProt's lists."""
