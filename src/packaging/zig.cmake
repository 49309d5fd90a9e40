# A CMake toolchain for Zig's Clang, which brings the C and C++ runtimes of every release target.
# It takes PTXRES_ZIG_FOLDER, and PTXRES_ZIG_TARGET, such as aarch64-linux-gnu.2.28.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PTXRES_ZIG_FOLDER PTXRES_ZIG_TARGET)
set(zig ${PTXRES_ZIG_FOLDER}/zig)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${PTXRES_ZIG_TARGET})
if(PTXRES_ZIG_TARGET MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_RC_COMPILER ${zig})
  set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> rc /fo <OBJECT> -- <SOURCE>")
  set(CMAKE_RC_OUTPUT_EXTENSION .res)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
set(CMAKE_C_COMPILER ${zig} cc -target ${PTXRES_ZIG_TARGET})
set(CMAKE_CXX_COMPILER ${zig} c++ -target ${PTXRES_ZIG_TARGET})
foreach(language C CXX)
  # Zig builds its runtimes once for each set of these flags, so CMake's own probes must have them too.
  set(CMAKE_${language}_FLAGS_INIT "-O2 -g0 -s")
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "\"${zig}\" ar rcs <TARGET> <OBJECTS>")
endforeach()
# Zig's driver has no option to list a link's inputs.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
