"""The C tests of the CPU's half, and a slice of the stress tester, cross-compiled and run by QEMU.

That shows the results of the aarch64 code. It cannot show a fault of memory ordering, since the host's is stronger.
"""

import re

from installs import TOOLS, run
from programs import ROOT

# Those that need CUDA, x86 or a sanitizer, or that start other programs; and then those that would take QEMU minutes.
LEFT_OUT = "stream|torn_look|nvrtc|avx2|baseline|.*san|command|large|accumulate_kernels"
SLOW_CASES = [
    "Huge.*",
    "LongRows.*",
    "*.AMillionTies*",
    "*.OneOutlierOfAnyExponent*",
    "Threads.*Crowd*",
]


def test_the_cpu_tests_and_the_stress_tester_pass_on_aarch64(tmp_path):
    tools = TOOLS / "aarch64"
    triple = "aarch64-conda-linux-gnu"
    qemu = [str(tools / "bin/qemu-execve-aarch64"), "-L", str(tools / triple / "sysroot")]
    bazel = [ROOT / "run", "bazel", "--batch", f"--output_base={tmp_path}"]
    options = ["--config=cpu", "--symlink_prefix=/", "--spawn_strategy=local"]
    options += [f"--repo_env={name}={tools}/bin/{triple}-{tool}" for name, tool in (("CC", "gcc"), ("AR", "ar"))]
    options += ["--repo_env=BAZEL_LINKLIBS=-l%:libstdc++.a:-lm", "--linkopt=-static-libgcc"]
    options += [f"--repo_env=GTEST_SOURCE={TOOLS}/gtest-source/usr/src/googletest/googletest"]
    listed = run(ROOT / "run", "bazel", "query", "kind(cc_test, //tests/...)").split()
    tests = [label for label in listed if not re.search(f":({LEFT_OUT})_test", label)]
    assert {"//tests:header_test", "//tests/stress:matrix_test"} <= set(tests)
    options += [f"--test_filter=-{':'.join(SLOW_CASES)}", "--test_timeout=900"]
    summary = run(*bazel, "test", *options, f"--run_under={' '.join(qemu)}", "--test_summary=short", *tests)
    assert f"{len(tests)} tests pass" in summary
    (program,) = tmp_path.glob("execroot/*/bazel-out/*/bin/tests/header_test")
    assert "AArch64" in run("readelf", "-h", program)
