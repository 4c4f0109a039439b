"""The MPI recipe, on three ranks of this machine."""

import sys
from pathlib import Path

import pytest

import programs

EXAMPLE = programs.ROOT / "examples/all_reduce.py"
WITH_SIGNED_MIN = f"""
import runpy
from mpi4py import MPI

class SignedMin(MPI.Intracomm):
    def Allreduce(self, send, receive, op):
        super().Allreduce(send, [receive[0], MPI.INT64_T] if op == MPI.MIN else receive, op)

runpy.run_path({str(EXAMPLE)!r})["main"](SignedMin(MPI.COMM_WORLD))
"""


@pytest.mark.parametrize("program", [[EXAMPLE], ["-c", WITH_SIGNED_MIN]], ids=["as it is", "if every MIN is signed"])
def test_an_mpi_all_reduce_merges_the_ranks_tables(program):
    """This launcher forks the ranks here, and they talk through shared memory alone."""
    launcher = Path(sys.executable).with_name("mpiexec.gforker")
    local = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm"}
    printed = programs.output_of(launcher, "-n", "3", sys.executable, *program, **local)
    assert [line.partition(" hold")[0] for line in printed.splitlines()] == ["min: 3 of 3 ranks", "mean: 3 of 3 ranks"]
