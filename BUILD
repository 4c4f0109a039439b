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
    actual = "//tests/stress:harness",
)
