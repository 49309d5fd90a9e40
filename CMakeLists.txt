cmake_minimum_required(VERSION 3.22)
project(ptxres VERSION 2.0.0 LANGUAGES CXX
        DESCRIPTION "Byte-exact memory figures for CUDA kernels")

option(PTXRES_TESTS "Build the tests" OFF)
option(PTXRES_PINNED "Download and build fixed releases of the libraries, instead of using those installed" OFF)
option(PTXRES_BY_LAYER "Compile each layer as one unit, which is faster unless one file is rebuilt" ON)
option(PTXRES_WERROR "Treat compiler warnings as errors" OFF)
set(PTXRES_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")
option(PTXRES_FUZZ "Build the libFuzzer targets; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -O3 builds far slower, for no measurable gain.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# GCC 12's summary of what a call writes can miss a member, which miscompiles the caller.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-ipa-modref>)

if(PTXRES_SANITIZE)
  add_compile_options(-fsanitize=${PTXRES_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PTXRES_SANITIZE})
  # A unit test holds the scanner's AVX2 code to its narrow code, which is then the portable one.
  add_compile_definitions(PTXRES_PORTABLE_SCAN _GLIBCXX_ASSERTIONS)
endif()
if(PTXRES_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

add_subdirectory(src)
add_subdirectory(src/packaging)

if(PTXRES_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
