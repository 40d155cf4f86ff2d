"""The entry point of `python -m siplab`."""

from siplab.cli.main import console

if __name__ == "__main__":
    console()
