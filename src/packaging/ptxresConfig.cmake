# find_package(ptxres) gives the program as ptxres::ptxres, and this function:
#
#   ptxres_add_check(TARGET <target>
#                    [BUDGET <file>] [BASELINE <file>] [ARCH <arch>...] [OPTIONS <option>...]
#                    [NAME <name>] [FAIL_BUILD])
#
# It checks the target's binary or objects in a CTest test, named ptxres.<target> by default. With
# FAIL_BUILD the check is a step of the default build instead. Relative paths start at the current
# source folder.

include("${CMAKE_CURRENT_LIST_DIR}/ptxresTargets.cmake")

function(ptxres_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg "FAIL_BUILD" "TARGET;BUDGET;BASELINE;NAME" "ARCH;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "ptxres_add_check: cannot use: ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT TARGET "${arg_TARGET}")
    message(FATAL_ERROR "ptxres_add_check: TARGET must name a target, not '${arg_TARGET}'")
  endif()
  if(NOT arg_NAME)
    set(arg_NAME "ptxres.${arg_TARGET}")
  endif()

  get_target_property(type ${arg_TARGET} TYPE)
  if(type STREQUAL "OBJECT_LIBRARY")
    set(arguments "$<TARGET_OBJECTS:${arg_TARGET}>")
  else()
    set(arguments "$<TARGET_FILE:${arg_TARGET}>")
  endif()
  foreach(keyword BUDGET BASELINE)
    if(arg_${keyword})
      get_filename_component(file "${arg_${keyword}}" ABSOLUTE)
      string(TOLOWER "--${keyword}" option)
      list(APPEND arguments "${option}" "${file}")
    endif()
  endforeach()
  foreach(arch IN LISTS arg_ARCH)
    list(APPEND arguments --arch "${arch}")
  endforeach()

  if(arg_FAIL_BUILD)
    # A custom target is always out of date, so a failure repeats until it is fixed.
    add_custom_target(${arg_NAME} ALL
      COMMAND ptxres::ptxres ${arguments} ${arg_OPTIONS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Checking the kernels of ${arg_TARGET}"
      COMMAND_EXPAND_LISTS VERBATIM)
    add_dependencies(${arg_NAME} ${arg_TARGET})
  else()
    add_test(NAME ${arg_NAME}
      COMMAND ptxres::ptxres ${arguments} ${arg_OPTIONS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND_EXPAND_LISTS)
  endif()
endfunction()
