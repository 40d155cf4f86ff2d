"""Build gensim and install it for the Python that runs this script. It needs a C and a C++ compiler.

gensim 4.4.0 has no wheel for Python 3.14, and the C files in its source archive are from a Cython too old for that.
Its wheels hold newer C files of the same code. So this compiles the source archive with the C files of a wheel.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

VERSION = "4.4.0"
ANY_WHEEL = ("--only-binary", "gensim", "--python-version", "3.13", "--platform", "manylinux_2_28_x86_64")


def pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit("gensim was not installed. It needs PyPI, and a C and a C++ compiler: see pip's message above.")


def main() -> None:
    print("Building gensim, which takes a minute or two.", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for form in (("--no-binary", "gensim"), ANY_WHEEL):
            pip("download", "--no-deps", "--dest", folder, *form, f"gensim=={VERSION}")
        source = folder / f"gensim-{VERSION}"
        shutil.unpack_archive(f"{source}.tar.gz", folder)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(source, [one for one in wheel.namelist() if one.endswith((".c", ".cpp"))])
        pip("install", source)


if __name__ == "__main__":
    main()
