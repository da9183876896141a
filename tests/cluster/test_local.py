import os
import signal
import subprocess
import sys

import psutil
import pytest

SCRIPT = """
import sys, attrs, trdsl
from trdsl.testing import simulate

@attrs.frozen
class Patient:
    def mine(self, data, search):
        def rules_for(head):
            print("waiting", file=sys.stderr, flush=True)
            search.interruption.wait(60)
            return trdsl.parse(f"A[t] -> {head}[t+1,t+4]") if search.stopped else []

        yield from search.each(rules_for, ["B"] * 50, "heads")

print(trdsl.mine(Patient, simulate("A[t] -> B[t+1,t+4] 80%"), client="local"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_it_listens_on_loopback_alone_and_ctrl_c_keeps_the_rules_and_leaves_nothing(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert run.stderr.readline().startswith("waiting")
        family = [client := psutil.Process(run.pid), *client.children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
        scratch = list(tmp_path.iterdir())
        os.killpg(run.pid, signal.SIGINT)
        out, err = run.stdout.read(), run.stderr.read()
    # One port each, for Dask's own protocol.
    listening = [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"] * len(family)
    assert "A[t] -> B[t+1,t+4]" in out
    assert err.replace("waiting", "").strip() == "the search was cut short: it was interrupted"
    assert scratch
    assert not list(tmp_path.iterdir())
    assert not any(process.is_running() for process in family)
