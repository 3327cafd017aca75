find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libexif REQUIRED IMPORTED_TARGET GLOBAL libexif)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

# Optional. Without it there is no tapegrad::mpi.
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use only MPI's C interface")
find_package(MPI QUIET COMPONENTS CXX)

# Kernels are built for AVX-512, AVX2 and NEON, and in plain C++ for any other processor. For that,
# Highway's one-lane target is used, since its emulated vectors give 0 for a division by 0.
set(tapegrad_highway_targets HWY_BROKEN_EMU128=1
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_SCALAR))")
