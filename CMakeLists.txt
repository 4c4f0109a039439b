# Builds the shared library, for installing or for the Python wheel. Development and the tests use Bazel.
cmake_minimum_required(VERSION 3.24)

file(STRINGS lib/include/packmin.h version REGEX "^#define PKM_VERSION_")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(packmin VERSION ${version} DESCRIPTION "Deterministic atomic argmin, where and top-n" LANGUAGES C)

include(CheckLanguage)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(NOT DEFINED PACKMIN_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(found_nvcc ON)
endif()
option(PACKMIN_CUDA "Build the GPU half; by default, if nvcc is found" ${found_nvcc})
option(PACKMIN_L1_LOOKS "Let kernels look at the table through L1; see docs/proofs.md" ON)
message(STATUS "Packmin ${version}, PACKMIN_CUDA=${PACKMIN_CUDA}")

add_library(packmin_header INTERFACE)
add_library(packmin::header ALIAS packmin_header)
set_target_properties(packmin_header PROPERTIES EXPORT_NAME header)
target_include_directories(packmin_header INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

file(GLOB sources CONFIGURE_DEPENDS lib/api/*.c lib/cpu/*.c lib/plan/*.c)
if(PACKMIN_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for each, and PTX for the tuned one and the newest, which the driver compiles for other GPUs.
    file(STRINGS tools/gpu_architectures.bzl lines REGEX "^[A-Z_]+ = ")
    string(REGEX MATCHALL "[0-9]+" CMAKE_CUDA_ARCHITECTURES "${lines}")
    list(POP_BACK CMAKE_CUDA_ARCHITECTURES tuned)
    list(GET CMAKE_CUDA_ARCHITECTURES -1 newest)
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES APPEND -real)
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^(${tuned}|${newest})-real" "\\1")
  endif()
  enable_language(CUDA)
  file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS lib/cuda/executor.c kernels/*.cu)
else()
  set(gpu_sources lib/cuda/no_cuda.c)
endif()

find_package(Threads REQUIRED)
add_library(packmin SHARED ${sources} ${gpu_sources})
add_library(packmin::packmin ALIAS packmin)
set_target_properties(packmin PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden CUDA_STANDARD 17
                                         CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY Static)
target_compile_definitions(packmin PRIVATE _GNU_SOURCE $<$<NOT:$<BOOL:${PACKMIN_L1_LOOKS}>>:PKM_NO_L1_LOOKS>)
target_compile_options(packmin PRIVATE -O3)
target_include_directories(packmin PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(packmin PUBLIC packmin_header PRIVATE Threads::Threads m)
target_link_options(packmin PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/exports.map)
if(PACKMIN_CUDA)
  target_include_directories(packmin SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_options(packmin PRIVATE -static-libstdc++ -static-libgcc)
endif()

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  # One extension on the stable ABI serves every Python from 3.10, except the free-threaded builds, which have none.
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  if(SKBUILD_SABI_COMPONENT)
    set(stable_abi USE_SABI 3.10)
  endif()
  file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS python/native/*.c)
  python_add_library(_native MODULE ${stable_abi} WITH_SOABI ${extension_sources})
  set_target_properties(_native PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden
                                           INSTALL_RPATH $ORIGIN)
  target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(_native PRIVATE packmin ${CMAKE_DL_LIBS})

  # The package hands <packmin.h> to NVRTC as one text.
  execute_process(COMMAND ${Python_EXECUTABLE} tools/bundle.py lib/include/packmin.h COMMAND_ERROR_IS_FATAL ANY
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_FILE ${PROJECT_BINARY_DIR}/packmin.h)
  install(TARGETS packmin _native DESTINATION packmin)
  install(DIRECTORY lib/include/packmin DESTINATION packmin/include)
  install(FILES ${PROJECT_BINARY_DIR}/packmin.h DESTINATION packmin/include)
  return()
endif()

set_target_properties(packmin PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/packmin)
install(TARGETS packmin packmin_header EXPORT packmin)
install(DIRECTORY lib/include/ TYPE INCLUDE)
install(EXPORT packmin NAMESPACE packmin:: FILE packmin-config.cmake DESTINATION ${config_folder})
write_basic_package_version_file(packmin-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/packmin-config-version.cmake DESTINATION ${config_folder})

# Relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/packmin.pc.in packmin.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packmin.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
