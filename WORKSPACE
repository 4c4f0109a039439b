workspace(name = "packmin")

load("//tools:repositories.bzl", "cuda_toolkit", "test_tools")

cuda_toolkit(name = "packmin_cuda")

test_tools(name = "test_tools")
