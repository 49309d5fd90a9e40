find_package(GTest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_library(ptxres_fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(ptxres_fuzz_targets PUBLIC ptxres_core)
foreach(target ptx log binary host container paste report profile budget)
  # Without libFuzzer the entry point is still compiled, so that it is kept in order and linted.
  add_library(fuzz_entry_${target} OBJECT fuzz/entry.cpp)
  target_compile_definitions(fuzz_entry_${target} PRIVATE PTXRES_FUZZ_TARGET=${target})
  if(PTXRES_FUZZ)
    add_executable(fuzz_${target})
    target_link_libraries(fuzz_${target} PRIVATE fuzz_entry_${target} ptxres_fuzz_targets)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()

file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests ${unit_tests})
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${PTXRES_BY_LAYER} UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(unit_tests PRIVATE PTXRES_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE ptxres_fuzz_targets GTest::gtest_main)
# conda-forge's GoogleTest needs the C++ runtime beside it, which can be newer than the compiler's.
target_link_directories(unit_tests PRIVATE $<TARGET_FILE_DIR:GTest::gtest>)
# The toolkit's occupancy calculator is an oracle, where there is one.
find_program(NVCC nvcc)
get_filename_component(nvcc_folder "${NVCC}" DIRECTORY)
find_path(CUDA_OCCUPANCY_DIR cuda_occupancy.h
  HINTS ${nvcc_folder}/.. ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
if(CUDA_OCCUPANCY_DIR)
  target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA_OCCUPANCY_DIR})
endif()
include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60)

# These run the real program. Each method is one test, which exits 77 if it was skipped.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS list_tests.py ${scripts})
execute_process(COMMAND ${Python3_EXECUTABLE} -B list_tests.py ${scripts}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  OUTPUT_VARIABLE program_tests OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" program_tests "${program_tests}")
foreach(test IN LISTS program_tests)
  string(REPLACE ":" ";" script_and_method ${test})
  add_test(NAME ${test} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script_and_method})
  set_tests_properties(${test} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 1800
    ENVIRONMENT "PTXRES=$<TARGET_FILE:ptxres>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
  # tests/run leaves out both labels. .ci/run adds the first, and .ci/release the second.
  if(test MATCHES "test_a_clone_builds")
    set_tests_properties(${test} PROPERTIES LABELS release)
  elseif(test MATCHES "^packaging/test_packages")
    # cpack and `cmake --install` both write into the build folder.
    set_tests_properties(${test} PROPERTIES LABELS slow RESOURCE_LOCK build_folder)
  endif()
endforeach()
