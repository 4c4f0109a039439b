exports_files(["argmin.c"])
