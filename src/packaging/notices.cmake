# Collects the licence of each library that the program holds, from that library's own files.

set(ptxres_notices ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt)
file(WRITE ${ptxres_notices} "ptxres includes the following software.\n")

function(add_notice title file)
  if(NOT EXISTS ${file})
    set_property(GLOBAL APPEND PROPERTY ptxres_missing_notices "${title}")
    return()
  endif()
  file(READ ${file} text)
  if(file MATCHES "\\.c$") # Its first comment.
    string(FIND "${text}" "*/" end)
    string(SUBSTRING "${text}" 0 ${end} text)
  endif()
  file(APPEND ${ptxres_notices} "\n======== ${title} ========\n\n${text}")
endfunction()

# Zig links its own builds of the C++ runtime, and on Windows of the C runtime's start-up.
if(PTXRES_ZIG_FOLDER)
  add_notice("libc++, libc++abi and libunwind" ${PTXRES_ZIG_FOLDER}/lib/libcxx/LICENSE.TXT)
  add_notice("Zig's compiler runtime" ${PTXRES_ZIG_FOLDER}/LICENSE)
  if(WIN32)
    add_notice(mingw-w64 ${PTXRES_ZIG_FOLDER}/lib/libc/mingw/COPYING)
  endif()
endif()
