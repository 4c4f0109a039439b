import sys
from pathlib import Path

import programs


def test_an_mpi_min_all_reduce_merges_the_ranks_tables():
    """This launcher forks the ranks here, and they talk through shared memory alone."""
    launcher, example = Path(sys.executable).with_name("mpiexec.gforker"), programs.ROOT / "examples/all_reduce.py"
    local = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm"}
    assert programs.output_of(launcher, "-n", "3", sys.executable, example, **local).startswith("3 of 3 ranks hold")
