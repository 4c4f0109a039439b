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


def test_bazels_config_sets_the_switch():
    def commands(*flags):
        return output_of(ROOT / "run", "bazel", "aquery", *flags, 'mnemonic("Nvcc", //kernels:kernels_objects)')

    assert "-DPKM_NO_L1_LOOKS" in commands("--config=no_l1_looks")
    assert "-DPKM_NO_L1_LOOKS" not in commands()


def test_cmakes_option_sets_the_switch(tmp_path):
    tools = f"{ROOT / '.tools/cmake/bin'}:{os.environ['PATH']}"
    for option in ("ON", "OFF"):
        flags = f"-DPACKMIN_L1_LOOKS={option}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DPACKMIN_CUDA=OFF", "-GNinja"
        output_of("cmake", "-S", ROOT, "-B", tmp_path, *flags, PATH=tools)
        assert ("-DPKM_NO_L1_LOOKS" in (tmp_path / "compile_commands.json").read_text()) == (option == "OFF")
