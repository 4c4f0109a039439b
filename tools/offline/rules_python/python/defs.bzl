"""The names that Bazel's own tools load, bound to its built-in rules."""

py_binary = native.py_binary
py_library = native.py_library
py_test = native.py_test
