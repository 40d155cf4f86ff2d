"""Reading and writing files: one module for each format, the registry that selects one, and downloads."""
