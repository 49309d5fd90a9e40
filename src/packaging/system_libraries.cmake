# Gives ptxres_libraries what is installed on this machine.

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
# Header-only use: toml++'s target would link its shared library.
get_target_property(toml_headers tomlplusplus::tomlplusplus INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(ptxres_libraries SYSTEM INTERFACE ${toml_headers})
target_link_libraries(ptxres_libraries INTERFACE CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)

# use_library(NAME HEADER [FILE...]) takes the first of the files that it finds. Static ones come first:
# the program then starts sooner and runs without their packages.
function(use_library name header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES libiberty REQUIRED)
  target_include_directories(ptxres_libraries SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
  if(ARGN)
    find_library(${name}_LIBRARY NAMES ${ARGN} REQUIRED)
    target_link_libraries(ptxres_libraries INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

# The shared libarchive loads an XML parser and more, which would double the time to start. The static
# one takes only what its zip reader needs, and pkg-config tells what that can be.
pkg_check_modules(ARCHIVE_PACKAGE QUIET libarchive)
if(ARCHIVE_PACKAGE_STATIC_LIBRARIES)
  use_library(ARCHIVE archive.h libarchive.a archive)
  list(REMOVE_ITEM ARCHIVE_PACKAGE_STATIC_LIBRARIES archive z zstd lz4)
  foreach(name IN LISTS ARCHIVE_PACKAGE_STATIC_LIBRARIES)
    find_library(ARCHIVE_NEEDS_${name} ${name})
    if(ARCHIVE_NEEDS_${name})
      target_link_libraries(ptxres_libraries INTERFACE ${ARCHIVE_NEEDS_${name}})
    endif()
  endforeach()
else()
  use_library(ARCHIVE archive.h archive)
endif()
use_library(ZSTD zstd.h libzstd.a zstd)
use_library(LZ4 lz4.h liblz4.a lz4)
use_library(ZLIB zlib.h libz.a z)
use_library(UTF8PROC utf8proc.h libutf8proc.a utf8proc)
use_library(XXHASH xxhash.h)
# Names are stored and matched, so every build must use this one demangler.
use_library(IBERTY demangle.h libiberty.a)

# Debian packages Zydis only as a shared library, which the program would then need in order to start.
find_library(ZYDIS_LIBRARY libZydis.a)
if(ZYDIS_LIBRARY)
  use_library(ZYDIS Zydis/Decoder.h libZydis.a)
  target_compile_definitions(ptxres_libraries INTERFACE ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
  add_notice(Zycore /usr/share/doc/libzycore-dev/copyright)
  add_notice(Zydis /usr/share/doc/libzydis-dev/copyright)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/zydis.cmake)
  # This replaces the sanitizers' options, since the C compiler may not be the C++ compiler's kin.
  set_target_properties(ptxres_pinned PROPERTIES COMPILE_OPTIONS "-w;-O2;-ffunction-sections;-fdata-sections")
endif()

# Debian keeps each package's licence in a known place.
foreach(entry IN ITEMS
    "CLI11:libcli11-dev" "fmt:libfmt-dev" "nlohmann/json:nlohmann-json3-dev" "toml++:libtomlplusplus-dev"
    "libarchive:libarchive-dev" "libzstd:libzstd-dev" "liblz4:liblz4-dev" "zlib (libz):zlib1g-dev"
    "libutf8proc:libutf8proc-dev" "xxHash:libxxhash-dev" "libiberty's demangler:libiberty-dev")
  string(REPLACE ":" ";" entry "${entry}")
  list(GET entry 0 title)
  list(GET entry 1 package)
  add_notice("${title}" /usr/share/doc/${package}/copyright)
endforeach()
