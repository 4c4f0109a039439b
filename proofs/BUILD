load(":shipped.bzl", "headers_of")

exports_files([
    "mutate.py",
    "rejects.sh",
])

headers_of(
    name = "shipped",
    library = "//kernels:shared",
    visibility = [":__subpackages__"],
)
