package(default_visibility = [
    "//kernels:__subpackages__",
    "//lib/api:__pkg__",
    "//lib/cpu:__pkg__",
    "//lib/cuda:__pkg__",
    "//lib/plan:__pkg__",
    "//proofs:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "core",
    hdrs = glob(["*.h"]),
    deps = [
        "//lib:api",
        "//lib:dense_header",
    ],
)
