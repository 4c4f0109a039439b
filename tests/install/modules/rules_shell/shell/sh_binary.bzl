"""Bazel's own tools declare sh_binary targets that nothing here builds."""

def sh_binary(**_kwargs):
    return None
