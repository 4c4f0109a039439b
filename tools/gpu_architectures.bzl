"""The GPUs that Packmin is compiled for. CMakeLists.txt reads these two lines too."""

# Oldest first. Each one's machine code serves its whole generation, except Jetson Orin, which needs sm_87's.
GPU_ARCHITECTURES = [75, 80, 87, 90, 100, 120]

# The H100's: the one that is tuned for and tested on.
TUNED_ARCHITECTURE = 90
