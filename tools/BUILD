package(default_visibility = ["//visibility:public"])

config_setting(
    name = "no_cuda",
    define_values = {"cuda": "none"},
)

config_setting(
    name = "compute_75",
    define_values = {"cuda": "compute_75"},
)

config_setting(
    name = "no_l1_looks",
    define_values = {"l1_looks": "off"},
)

exports_files(["bundle.py"])
