"""The command-line interface: argument parsing, one module for each command, and terminal output."""
