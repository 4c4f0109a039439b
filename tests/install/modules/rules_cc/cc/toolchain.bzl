"""The least that Bazel's built-in C++ rules need to know of a compiler."""

def _config_impl(ctx):
    tools = ["ar", "cpp", "gcc", "ld", "nm", "objcopy", "objdump", "strip"]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "local",
        target_system_name = "local",
        target_cpu = "k8",
        target_libc = "local",
        compiler = "gcc",
        tool_paths = [struct(type_name = "tool_path", name = name, path = "/usr/bin/" + name) for name in tools],
        cxx_builtin_include_directories = ["/"],
    )

config = rule(implementation = _config_impl)
