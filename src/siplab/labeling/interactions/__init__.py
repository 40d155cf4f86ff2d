"""Parsing of PSI-MITAB and BioGRID interaction exports."""
