# find_package(ptxres) gives the program as ptxres::ptxres, and this function:
#
#   ptxres_add_check(TARGET <target>
#                    [BUDGET <file>] [BASELINE <file>] [ARCH <arch>...] [OPTIONS <option>...]
#                    [CONFIGURATIONS <configuration>...] [NAME <name>] [FAIL_BUILD])
#
# It checks the target's binary or objects in a CTest test, named ptxres.<target> by default. With
# FAIL_BUILD the check is a step of the default build instead. Relative paths start at the current
# source folder. With CONFIGURATIONS, a build of any other configuration is not checked.
#
# With BASELINE, building the target ptxres-accept writes that file from the code as it is.

include("${CMAKE_CURRENT_LIST_DIR}/ptxresTargets.cmake")

function(ptxres_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg "FAIL_BUILD" "TARGET;BUDGET;BASELINE;NAME" "ARCH;OPTIONS;CONFIGURATIONS")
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
  foreach(arch IN LISTS arg_ARCH)
    list(APPEND arguments --arch "${arch}")
  endforeach()
  if(arg_BUDGET)
    get_filename_component(budget "${arg_BUDGET}" ABSOLUTE)
    list(APPEND arguments --budget "${budget}")
  endif()

  # In any other configuration, the command's first words become those of one that does nothing.
  set(program "$<TARGET_FILE:ptxres::ptxres>")
  if(arg_CONFIGURATIONS)
    list(JOIN arg_CONFIGURATIONS "," configurations)
    set(program "$<IF:$<CONFIG:${configurations}>,${program},${CMAKE_COMMAND}$<SEMICOLON>-E$<SEMICOLON>true>")
  endif()

  set(check ${arguments})
  if(arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
    list(APPEND check --baseline "${baseline}")
    # A tolerance is for comparing, and accepting compares nothing.
    string(REGEX REPLACE "(^|;)--tolerance[=;][^;]*" "" accept_options "${arg_OPTIONS}")
    get_filename_component(baseline_folder "${baseline}" DIRECTORY)
    add_custom_target(${arg_NAME}-accept
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${baseline_folder}"
      COMMAND "${program}" ${arguments} --write-baseline "${baseline}" ${accept_options}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Accepting the kernels of ${arg_TARGET}"
      COMMAND_EXPAND_LISTS VERBATIM)
    add_dependencies(${arg_NAME}-accept ${arg_TARGET})
    if(NOT TARGET ptxres-accept)
      add_custom_target(ptxres-accept)
    endif()
    add_dependencies(ptxres-accept ${arg_NAME}-accept)
  endif()

  if(arg_FAIL_BUILD)
    # A custom target is always out of date, so a failure repeats until it is fixed.
    add_custom_target(${arg_NAME} ALL
      COMMAND "${program}" ${check} ${arg_OPTIONS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Checking the kernels of ${arg_TARGET}"
      COMMAND_EXPAND_LISTS VERBATIM)
    add_dependencies(${arg_NAME} ${arg_TARGET})
  else()
    add_test(NAME ${arg_NAME}
      COMMAND "${program}" ${check} ${arg_OPTIONS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND_EXPAND_LISTS)
  endif()
endfunction()
