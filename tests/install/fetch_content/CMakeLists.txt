cmake_minimum_required(VERSION 3.24)
project(user LANGUAGES C)

include(FetchContent)
FetchContent_Declare(packmin GIT_REPOSITORY ${PACKMIN_URL} GIT_TAG main)
FetchContent_MakeAvailable(packmin)

add_executable(with_header ../with_header.c)
target_link_libraries(with_header PRIVATE packmin::header)
add_executable(with_library ../with_library.c)
target_link_libraries(with_library PRIVATE packmin::packmin)
add_executable(with_stress ../with_stress.c)
target_link_libraries(with_stress PRIVATE packmin::stress)
