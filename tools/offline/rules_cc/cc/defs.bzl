"""The names that Bazel's own toolchain files load, bound to its built-in rules."""

cc_library = native.cc_library
cc_toolchain = native.cc_toolchain
cc_toolchain_suite = native.cc_toolchain_suite
