cc_binary(
    name = "with_header",
    srcs = ["with_header.c"],
    deps = ["@packmin//:header"],
)

cc_binary(
    name = "with_library",
    srcs = ["with_library.c"],
    deps = ["@packmin"],
)

cc_binary(
    name = "with_stress",
    srcs = ["with_stress.c"],
    deps = ["@packmin//:stress"],
)
