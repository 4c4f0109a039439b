"""Bazel's own tools declare bzl_library targets that nothing here builds."""

def bzl_library(**_kwargs):
    return None
