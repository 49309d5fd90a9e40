# A small CUDA project: two architectures, a static and a shared library, and separable compilation.
# Its build log, its compile database and its binaries all give ptxres the same figures.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "")
project(particles LANGUAGES CXX CUDA)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-v>)
add_link_options($<DEVICE_LINK:-Xnvlink=-v>)

add_library(forces STATIC forces.cu)
set_target_properties(forces PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_library(histogram SHARED histogram.cu)

add_executable(particles step.cu)
set_target_properties(particles PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(particles PRIVATE forces histogram)

find_package(ptxres QUIET)
if(ptxres_FOUND)
  enable_testing()
  ptxres_add_check(TARGET particles BUDGET budget.toml)
  ptxres_add_check(TARGET histogram BUDGET budget.toml)
endif()
