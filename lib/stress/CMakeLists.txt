# The stress tester: its library, for a user's own reduction; its command; and in a wheel, its binding for Python.
file(GLOB harness CONFIGURE_DEPENDS *.c)
set(matrix adds_cpu.c aggregate.c library.c main.c matrix.c offers_cpu.c)
list(TRANSFORM matrix PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM harness ${matrix} ${CMAKE_CURRENT_SOURCE_DIR}/binding.c)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
if(PACKMIN_CUDA)
  add_compile_definitions(WITH_CUDA)
  list(APPEND harness gpu.cu)
  list(APPEND matrix adds_gpu.cu offers_gpu.cu)
endif()

# Static, so that it shares the user's CUDA runtime, and sees the launches that fail there.
add_library(packmin_stress STATIC ${harness})
add_library(packmin::stress ALIAS packmin_stress)
set_target_properties(packmin_stress PROPERTIES EXPORT_NAME stress)
target_include_directories(packmin_stress PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(packmin_stress PUBLIC packmin_header pthread m
                                     INTERFACE "$<$<NOT:$<LINK_LANGUAGE:CUDA>>:${cuda_runtime}>")

add_executable(packmin-stress ${matrix})
target_link_libraries(packmin-stress PRIVATE packmin_stress packmin)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_library(packmin_stress_python MODULE binding.c)
  target_link_libraries(packmin_stress_python PRIVATE packmin_stress)
  target_link_options(packmin_stress_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS packmin_stress packmin-stress packmin_stress_python DESTINATION packmin)
  install(DIRECTORY include DESTINATION packmin)
elseif(PROJECT_IS_TOP_LEVEL)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(packmin-stress PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS packmin_stress EXPORT packmin)
  install(TARGETS packmin-stress OPTIONAL)
  add_dependencies(packmin packmin_stress)  # so that building that target is enough for an install
  install(DIRECTORY include/ TYPE INCLUDE)
endif()
