import os
import sys

import pytest

from trdsl.cluster.needs import files


@pytest.mark.skipif(sys.platform != "linux", reason="changes the real user")
def test_a_file_that_the_workers_user_may_not_read_is_a_lack(tmp_path):
    (path := tmp_path / "log.csv").touch()
    needs, user = files([path]), os.getuid()
    assert not list(needs.unmet())
    path.chmod(0)
    # Root may read anything.
    os.setresuid(user or 65534, -1, -1)
    try:
        lacks = list(needs.unmet())
    finally:
        os.setresuid(user, -1, -1)
    assert [lack.partition(";")[0] for lack in lacks] == [f"cannot see {path}"]
