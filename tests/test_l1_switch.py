"""A build can do without the looks through L1."""

import os
from pathlib import Path

from programs import ROOT, output_of


def block_scope_loads(folder, *flags):
    """In the partition kernel, whose only looks are at the call's table."""
    nvcc = Path(os.environ["CUDA_HOME"], "bin/nvcc")
    source = "kernels/partition/partition.cu"
    output_of(nvcc, "-ptx", "-arch=sm_90", "-I.", "-Ilib/include", *flags, source, "-o", folder / "out.ptx", cwd=ROOT)
    return (folder / "out.ptx").read_text().count("ld.relaxed.cta")


def test_the_switch_leaves_no_look_at_block_scope(tmp_path):
    assert block_scope_loads(tmp_path) > 0
    assert block_scope_loads(tmp_path, "-DPKM_NO_L1_LOOKS") == 0
