find_package(Threads REQUIRED)
add_library(ptxres_libraries INTERFACE)
include(packaging/notices.cmake)
if(PTXRES_PINNED)
  include(packaging/pinned_libraries.cmake)
else()
  include(packaging/system_libraries.cmake)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "^cli/main|^python/|/posix/")
else()
  list(FILTER sources EXCLUDE REGEX "^cli/main|^python/|/windows/")
endif()
add_library(ptxres_core STATIC ${sources})
target_include_directories(ptxres_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(ptxres_core SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ptxres_core PUBLIC Threads::Threads ptxres_libraries)
target_compile_definitions(ptxres_core PRIVATE PTXRES_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(ptx/scan_wide.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  target_compile_definitions(ptxres_core PUBLIC PTXRES_HAVE_WIDE_SCAN)
endif()
# Each layer is one unit. The platform's files are one of their own, because the system's headers
# define many macros. CMake keeps out any file with options of its own.
set_target_properties(ptxres_core PROPERTIES UNITY_BUILD ${PTXRES_BY_LAYER} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  string(REGEX MATCH "^support/platform|^[^/]+" layer ${source})
  string(MAKE_C_IDENTIFIER ${layer} unit)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()

# Every layer needs these, and reading them again for each would be a third of the build.
set(common_headers
  <algorithm> <array> <filesystem> <functional> <map> <memory> <optional> <set> <span> <string>
  <unordered_map> <vector> <fmt/core.h>)
if(PTXRES_BY_LAYER)
  target_precompile_headers(ptxres_core PRIVATE ${common_headers})
  set_source_files_properties(ptx/scan_wide.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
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
foreach(asset data/schema.json html/page.html html/page.css html/page.js)
  file(READ render/${asset} content)
  get_filename_component(name ${asset} NAME)
  string(MAKE_C_IDENTIFIER ${name} constant)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.h @ONLY CONTENT
    "#pragma once\n#include <string_view>\ninline constexpr std::string_view @constant@ = R\"asset(@content@)asset\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS render/${asset})
endforeach()

add_executable(ptxres cli/main.cpp)
target_link_libraries(ptxres PRIVATE ptxres_core)
target_compile_options(ptxres PRIVATE ${strict_options})
set_target_properties(ptxres PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT PTXRES_ZIG_FOLDER) # Zig does both by itself.
  target_link_options(ptxres PRIVATE LINKER:--gc-sections LINKER:--as-needed)
endif()
if(WIN32)
  enable_language(RC)
  target_sources(ptxres PRIVATE packaging/ptxres.rc)
  target_compile_definitions(ptxres_core PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
  target_link_libraries(ptxres PRIVATE advapi32)
endif()
if(NOT PTXRES_SANITIZE AND NOT PTXRES_ZIG_FOLDER)
  # Loading the C++ runtime would take longer than reading a small kernel.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-static-libstdc++;-static-libgcc" PTXRES_STATIC_RUNTIME)
  target_link_options(ptxres PRIVATE "$<$<BOOL:${PTXRES_STATIC_RUNTIME}>:-static-libstdc++;-static-libgcc>")
endif()
