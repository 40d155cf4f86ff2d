"""Start `siplab serve`, submit one FASTA file, fetch the results and stop the server. scale.py times this script.

python benchmarks/served_job.py FASTA MODEL
"""

import json
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from measure import SIPLAB_COMMAND, create_parser

SERVER_FLAGS = ("--port=0", "--jobs=jobs", "--max-proteins=200000", "--max-megabytes=100")
POLL_INTERVAL_SECONDS = 0.1


def run_job(server_url: str, fasta_path: Path) -> dict[str, Any]:
    """Submit `fasta_path` to `server_url`, and return the job after it has finished."""
    jobs_url = f"{server_url}/api/jobs"
    request_body = json.dumps({"fasta": fasta_path.read_text()}).encode()
    job = json.load(urlopen(Request(jobs_url, request_body, {"Content-Type": "application/json"})))
    while job["status"] in {"queued", "running"}:
        time.sleep(POLL_INTERVAL_SECONDS)
        job = json.load(urlopen(f"{jobs_url}/{job['id']}"))
    return job


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("fasta", type=Path)
    parser.add_argument("model")
    args = parser.parse_args()
    command = [*SIPLAB_COMMAND, "serve", "--model", args.model, *SERVER_FLAGS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            server_url = server.stdout.readline().split()[2]  # The first line is "Serving on URL ...".
            job = run_job(server_url, args.fasta)
            print(len(job["results"]), "results")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
