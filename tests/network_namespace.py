"""A runner that executes a command in an empty network namespace, with strace recording all socket calls.

`run_in_namespace` starts this file as a script inside the namespace. The script starts the command under strace and,
for a server, acts as its client.
"""

import ipaddress
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import requests
from support import is_listening, open_browser_page, require_programs, wait_until

SERVER_PORT = 8000
SERVER_URL = f"http://127.0.0.1:{SERVER_PORT}"
CONTROL_ADDRESS = "192.0.2.1"
"""A non-loopback address that is assigned to the namespace's own interface."""

DNS_PORT = 53
SOCKET_ADDRESS_PATTERN = re.compile(r'sin6?_port=htons\((?P<port>\d+)\)[^}]*?"(?P<address>[^"]+)"')
STRACE_COMMAND = [
    "strace",
    "--follow-forks",
    "--seccomp-bpf",
    "--trace=connect,sendto,sendmsg,sendmmsg",
    "--signal=none",
]


def run_in_namespace(command, environment, directory, client=None):
    """Run `command` in `directory` with exactly `environment`, and return its attempts to reach other hosts.

    `client` names a function in `CLIENTS`, which is called once the command listens on `SERVER_PORT`.
    """
    require_programs("unshare", "ip", "strace")
    trace_path = directory / "strace.log"
    traced_command = [*STRACE_COMMAND, f"--output={trace_path}", *map(str, command)]
    serialized_kwargs = json.dumps({"command": traced_command, "environment": environment, "client": client})
    unshare_command = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
    process = subprocess.run(
        [*unshare_command, sys.executable, __file__, serialized_kwargs],
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return find_external_attempts(trace_path)


def find_external_attempts(trace_path: Path):
    """Return the destinations in a strace log that are not loopback, or that are a DNS resolver."""
    trace = trace_path.read_text()
    attempts = set(re.findall(r"/run/systemd/resolve/[\w.]+", trace))
    for match in SOCKET_ADDRESS_PATTERN.finditer(trace):
        if int(match["port"]) == DNS_PORT or not ipaddress.ip_address(match["address"]).is_loopback:
            attempts.add(f"{match['address']}:{match['port']}")
    return attempts


def submit_job():
    response = requests.post(f"{SERVER_URL}/api/jobs", json={"fasta": ">query\n" + "MKVLAW" * 9}, timeout=60)
    response.raise_for_status()
    job_url = f"{SERVER_URL}/api/jobs/{response.json()['id']}"
    wait_until(lambda: requests.get(job_url, timeout=60).json()["status"] == "done", 300)


def load_mlflow_page():
    with open_browser_page() as (page, requested_urls, _):
        page.set_default_timeout(300_000)
        page.goto(f"{SERVER_URL}/#/experiments")
        page.get_by_text("Default", exact=True).first.wait_for()
    assert not [url for url in requested_urls if not url.startswith((SERVER_URL, "blob:", "data:"))]
    # The UI's gateway pages request this list, for which MLflow downloads a catalog from GitHub by default.
    api_url = f"{SERVER_URL}/ajax-api/3.0/mlflow"
    requests.get(f"{api_url}/gateway/supported-models?provider=openai", timeout=300).raise_for_status()
    assert requests.get(f"{api_url}/ui-telemetry", timeout=60).json()["disable_ui_telemetry"]


CLIENTS = {"submit_job": submit_job, "load_mlflow_page": load_mlflow_page}


def run_command(command, environment, client):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{CONTROL_ADDRESS}/32", "dev", "lo"], check=True)
    if client is None:
        subprocess.run(command, env=environment, check=True)
        return
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            wait_until(lambda: is_listening(SERVER_PORT) or server.poll() is not None, 300)
            CLIENTS[client]()
        finally:
            os.killpg(server.pid, signal.SIGTERM)


if __name__ == "__main__":
    run_command(**json.loads(sys.argv[1]))
