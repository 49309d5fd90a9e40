find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Static libraries come first: the program then starts sooner and runs without their packages.
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(LZ4_LIBRARY NAMES liblz4.a lz4 REQUIRED)
find_path(ZLIB_INCLUDE_DIR zlib.h REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ARCHIVE REQUIRED libarchive)
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
list(REMOVE_ITEM ARCHIVE_STATIC_LIBRARIES archive z zstd lz4 acl)
# Names are stored and matched, so every build must use this one demangler.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY NAMES libiberty.a REQUIRED)

# Header-only use: toml++'s target would link its shared library.
get_target_property(toml_headers tomlplusplus::tomlplusplus INTERFACE_INCLUDE_DIRECTORIES)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(ptxres_core STATIC ${sources})
target_include_directories(ptxres_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(ptxres_core SYSTEM
  PUBLIC ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR}
  PRIVATE ${toml_headers} ${XXHASH_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR} ${IBERTY_INCLUDE_DIR} ${ZLIB_INCLUDE_DIR}
          ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ptxres_core
  PUBLIC Threads::Threads fmt::fmt-header-only nlohmann_json::nlohmann_json
         ${ARCHIVE_LIBRARY} ${ARCHIVE_STATIC_LIBRARIES} ${ZSTD_LIBRARY} ${LZ4_LIBRARY} ${ZLIB_LIBRARY} ${UTF8PROC_LIBRARY} ${IBERTY_LIBRARY}
  PRIVATE CLI11::CLI11)
set_property(SOURCE cli/arguments.cpp APPEND PROPERTY COMPILE_DEFINITIONS PTXRES_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(ptx/scan_wide.cpp PROPERTIES COMPILE_OPTIONS -mavx2 SKIP_PRECOMPILE_HEADERS ON)
  target_compile_definitions(ptxres_core PUBLIC PTXRES_HAVE_WIDE_SCAN)
endif()
# Reading these again for each file would be a third of the build. Sanitized builds do without, and
# so show any include that is missing.
if(NOT PTXRES_SANITIZE)
  target_precompile_headers(ptxres_core PRIVATE
    <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span>
    <string> <unordered_map> <variant> <vector> <fmt/format.h>)
endif()

set(strict_options
  -ffunction-sections -fdata-sections
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast -Wcast-qual
  -Wnon-virtual-dtor -Wimplicit-fallthrough
  # Designated initialisers leave fields to their defaults on purpose.
  -Wno-missing-field-initializers
  # GCC gives false alarms for std::string and std::optional under these.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  # Clang 19 reports libstdc++ 12's own use of a deprecated function, in std::stable_sort.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
  $<$<BOOL:${PTXRES_WERROR}>:-Werror>)
target_compile_options(ptxres_core PRIVATE ${strict_options})

# Each of these files becomes a string constant, in a header named after it.
foreach(asset schema.json page.html page.css page.js)
  file(READ render/${asset} content)
  string(MAKE_C_IDENTIFIER ${asset} constant)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${asset}.h @ONLY CONTENT
    "#pragma once\n#include <string_view>\ninline constexpr std::string_view @constant@ = R\"asset(@content@)asset\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS render/${asset})
endforeach()

add_executable(ptxres cli/main.cpp)
target_link_libraries(ptxres PRIVATE ptxres_core)
target_compile_options(ptxres PRIVATE ${strict_options})
set_target_properties(ptxres PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_options(ptxres PRIVATE LINKER:--gc-sections LINKER:--as-needed)
if(NOT PTXRES_SANITIZE)
  # Loading the C++ runtime would take longer than reading a small kernel.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-static-libstdc++;-static-libgcc" PTXRES_STATIC_RUNTIME)
  target_link_options(ptxres PRIVATE "$<$<BOOL:${PTXRES_STATIC_RUNTIME}>:-static-libstdc++;-static-libgcc>")
endif()
