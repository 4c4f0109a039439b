"""Collects the shipped headers as plain files, for the proofs to compile with clang or to mutate."""

def _headers_of_impl(ctx):
    headers = ctx.attr.library[CcInfo].compilation_context.headers.to_list()
    return [DefaultInfo(files = depset([file for file in headers if file.is_source]))]

headers_of = rule(
    doc = "The headers of a cc_library and of its dependencies, as plain files.",
    implementation = _headers_of_impl,
    attrs = {"library": attr.label(providers = [CcInfo])},
)
