"""usage: abi.py CLANG LIBRARY LIST

Fails if the library's symbols, or its headers' layouts, constants and prototypes, differ from the checked-in list. A
release may add lines to the list, and grow a struct that begins with `size`. It may change nothing else.
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path

SOURCE = "#include <packmin/dense.h>\n#include <packmin/request.h>\n#include <packmin/stress.h>\n"

# In C++ an enumerator has its enum's type, so constants that a release had in one enum must stay in one.
SAME_ENUM = """#include <packmin/dense.h>
template <class T> void same(T, T) {}
void check() { same(PKM_SUM, PKM_PROD), same(PKM_MIN, PKM_PROPAGATE_NAN); }
"""


def output(*command, text=SOURCE):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def describe(clang, library):
    compile_c = [
        clang,
        "-xc",
        "-",
        "-Ilib/include",
        "-Ilib/stress/include",
        "-fsyntax-only",
        "-fno-color-diagnostics",
    ]
    yield from sorted(output("nm", "-D", "--defined-only", "--format=just-symbols", library).split())
    yield from re.findall(r"soname: .*", output("readelf", "-d", library))

    tree = output(*compile_c, "-Xclang", "-ast-dump")
    yield from sorted(f"{name}: {type}" for name, type in re.findall(r"FunctionDecl.* (pkm_\w+) '([^']*)'", tree))
    constants = re.findall(r"EnumConstantDecl.* (PKM_\w+) .*\n.*ConstantExpr.*\n.*value: Int (\d+)", tree)
    yield from sorted(f"{name} = {value}" for name, value in constants)

    names = sorted(set(re.findall(r"TypedefDecl.* (pkm_\w+) 'struct", tree)))
    uses = "".join(f'_Static_assert(sizeof({name}), "");' for name in names)
    for layout in output(*compile_c, "-Xclang", "-fdump-record-layouts", text=SOURCE + uses).split("***"):
        name = re.search(r"0 \| (?:struct )?(pkm_\w+)\n", layout)
        if name:
            yield f"{name[1]}: {re.search(r'sizeof=([0-9]+)', layout)[1]} bytes"
            yield from (f"  {offset:>4} {field}" for offset, field in re.findall(r"(\d+) \|   (\S.*)", layout))


if __name__ == "__main__":
    clang, library, listed = sys.argv[1:]
    output(clang, "-xc++", "-", "-Ilib/include", "-fsyntax-only", text=SAME_ENUM)
    changes = list(
        difflib.unified_diff(Path(listed).read_text().splitlines(), [*describe(clang, library)], lineterm="")
    )
    sys.exit("\n".join(changes) or None)
