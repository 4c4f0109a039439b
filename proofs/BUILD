load(":shipped.bzl", "headers_of")

exports_files([
    "mutate.py",
    "rejects.sh",
])

headers_of(
    name = "shipped",
    library = "//lib/core",
    visibility = [":__subpackages__"],
)
