# Bazel 8 asks for these, though it uses none of them here.
[genrule(
    name = name,
    outs = [name + ".sh"],
    cmd = "touch $@",
    executable = True,
    visibility = ["//visibility:public"],
) for name in [
    "grep-includes",
    "interface_library_builder",
    "link_dynamic_library",
]]
