load("//tools:rules.bzl", "host_library")

package(default_visibility = [
    "//lib:__pkg__",
])

host_library(
    name = "api",
    deps = [
        "//lib/core",
        "//lib/cpu",
        "//lib/cuda",
        "//lib/plan",
    ],
)
