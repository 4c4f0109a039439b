package(default_visibility = ["//visibility:public"])

# The library, with <packmin/reduce.h>.
alias(
    name = "packmin",
    actual = "//lib:packmin",
)

# The drop-in <packmin.h> alone.
alias(
    name = "header",
    actual = "//lib:header",
)

# <packmin/stress.h>, to put your own reduction under the stress tester.
alias(
    name = "stress",
    actual = "//lib/stress:harness",
)

# <packmin/dense.cuh>, for row-wise reduce and scan with your own operator.
alias(
    name = "dense_header",
    actual = "//lib:dense_header",
)
