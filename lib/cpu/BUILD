load("//tools:rules.bzl", "host_library")

package(default_visibility = [
    "//lib:__pkg__",
    "//lib/api:__pkg__",
    "//tests:__subpackages__",
])

host_library(
    name = "cpu",
    deps = [
        "//lib/core",
        "//lib/plan",
    ],
)
