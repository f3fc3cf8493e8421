# Labels: "emulated" tests run the CUDA kernels on the emulator, and "slow" ones need gigabytes.
# Each executable is one translation unit where it can be: GoogleTest's headers are slow to compile.

add_library(test_support STATIC support/matrix.cpp)
target_link_libraries(test_support PUBLIC warpmeans_internal GTest::gtest_main)
target_compile_definitions(test_support PUBLIC
  WARPMEANS_HAS_CUDA=$<BOOL:${WARPMEANS_HAS_CUDA}>
  WARPMEANS_SANITIZED=$<BOOL:${WARPMEANS_SANITIZE}>
  WARPMEANS_DATA_DIR="${WARPMEANS_DATA_DIR}")

# A sanitizer has its own operator new.
add_library(test_heap OBJECT support/heap.cpp)
target_link_libraries(test_heap PRIVATE warpmeans_internal)
set(counted_heap $<$<NOT:$<BOOL:${WARPMEANS_SANITIZE}>>:test_heap>)

# The work is in the library and in test_support, so optimizing assertions would only cost time.
function(warpmeans_test_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PUBLIC test_support)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

add_executable(unit_test)
warpmeans_test_sources(unit_test
  unit/arithmetic_test.cpp
  unit/choosing_test.cpp
  unit/digest_test.cpp
  unit/errors_test.cpp
  unit/far_rows_test.cpp
  unit/hard_inputs_test.cpp
  unit/minibatch_test.cpp
  unit/promises_test.cpp
  unit/reference_test.cpp
  unit/refinement_test.cpp
  unit/sampling_test.cpp
  unit/split_test.cpp
  unit/steps_test.cpp
  unit/stream_test.cpp)
target_link_libraries(unit_test PRIVATE warpmeans)
target_compile_definitions(unit_test PRIVATE
  WARPMEANS_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_test(NAME unit COMMAND unit_test)

if(NOT WARPMEANS_SANITIZE)
  add_executable(large_test)
  warpmeans_test_sources(large_test
    large/peak_memory_test.cpp
    large/row_count_test.cpp
    large/wide_offsets_test.cpp)
  target_link_libraries(large_test PRIVATE warpmeans test_heap)
  add_test(NAME large COMMAND large_test)
  set_tests_properties(large PROPERTIES LABELS slow)
endif()

# One suite, compiled once, for the real runtime and for the emulator.
add_library(contract_suite OBJECT)
warpmeans_test_sources(contract_suite
  contract/blocks_test.cpp
  contract/cases.cpp
  contract/conduct_test.cpp
  contract/equality_test.cpp
  contract/functions.cpp
  contract/harness.cpp
  contract/interruption_test.cpp
  contract/minibatch_test.cpp
  contract/random_test.cpp
  contract/rank_failure_test.cpp
  contract/split_scores_test.cpp
  contract/steps_test.cpp)

add_executable(contract_test contract/real_targets.cpp)
target_link_libraries(contract_test PRIVATE contract_suite warpmeans hwy::hwy ${counted_heap}
  $<$<BOOL:${WARPMEANS_HAS_CUDA}>:CUDA::cudart_static>)
# The instruction sets that the library was compiled for.
target_compile_definitions(contract_test PRIVATE
  $<TARGET_PROPERTY:warpmeans_host,INTERFACE_COMPILE_DEFINITIONS>)
add_test(NAME contract.cpu COMMAND contract_test --gtest_filter=-*/cuda*)
add_test(NAME contract.cuda COMMAND contract_test --gtest_filter=*/cuda*)
set_tests_properties(contract.cuda PROPERTIES
  SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.*SKIPPED")

add_subdirectory(cpu)
add_subdirectory(docs)

if(MPI_FOUND)
  add_subdirectory(mpi)
else()
  message(STATUS "warpmeans: leaving out the tests under mpirun, which need MPI and no sanitizer")
endif()

add_test(NAME install
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    -DCMAKE_CXX_FLAGS=$<$<BOOL:${WARPMEANS_SANITIZE}>:-fsanitize=${WARPMEANS_SANITIZE}>)
list(JOIN CMAKE_PREFIX_PATH : prefixes)
set_tests_properties(install PROPERTIES
  ENVIRONMENT_MODIFICATION CMAKE_PREFIX_PATH=path_list_append:${prefixes})

set(pipeline_success "20000 of 20000 rows")
if(WARPMEANS_EXAMPLES)
  add_test(NAME example.sweep_text
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples/sweep_text_test.sh $<TARGET_FILE:sweep_text>)
  if(WARPMEANS_HAS_CUDA)
    add_test(NAME example.cuda_pipeline COMMAND cuda_pipeline)
    set_tests_properties(example.cuda_pipeline PROPERTIES
      PASS_REGULAR_EXPRESSION ${pipeline_success} SKIP_REGULAR_EXPRESSION "no GPU")
  endif()
endif()

if(NOT WARPMEANS_HAS_CUDA)
  return()
endif()
# Each test names the runtime that it runs on.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)

# The audit of which kernels ran comes after the tests that write this log.
set(kernel_log ${CMAKE_CURRENT_BINARY_DIR}/executed-kernels.txt)
function(add_emulated_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS emulated FIXTURES_REQUIRED empty_kernel_log FIXTURES_SETUP full_kernel_log
    ENVIRONMENT_MODIFICATION WARPMEANS_KERNEL_LOG=set:${kernel_log})
endfunction()

if(WARPMEANS_EMULATOR)
  add_subdirectory(emulator)
endif()
add_subdirectory(cuda)
if(NOT WARPMEANS_EMULATOR)
  return()
endif()

add_test(NAME emulator.empty_log COMMAND ${CMAKE_COMMAND} -E rm -f ${kernel_log})
set_tests_properties(emulator.empty_log PROPERTIES LABELS emulated FIXTURES_SETUP empty_kernel_log)

add_executable(contract_emulated_test)
warpmeans_test_sources(contract_emulated_test
  contract/card_failure_test.cpp
  contract/emulated_targets.cpp)
target_link_libraries(contract_emulated_test
  PRIVATE contract_suite warpmeans_emulated ${counted_heap})
# Sanitizers see only the host's side, which the random cases and the failures cover.
set(filter "*")
if(WARPMEANS_SANITIZE)
  set(filter "-Equality.*:Search.*")
endif()
# The emulator uses one core, so the suite runs in two shards.
foreach(shard 0 1)
  add_emulated_test(contract.emulated.${shard} contract_emulated_test --gtest_filter=${filter})
  set_tests_properties(contract.emulated.${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard}")
endforeach()

if(WARPMEANS_EXAMPLES)
  add_executable(emulated_pipeline $<TARGET_OBJECTS:cuda_pipeline>)
  target_link_libraries(emulated_pipeline PRIVATE warpmeans_emulated)
  add_emulated_test(example.emulated_pipeline emulated_pipeline)
  set_tests_properties(example.emulated_pipeline PROPERTIES
    PASS_REGULAR_EXPRESSION ${pipeline_success})
endif()

# The Python package again: the same objects, linked to the emulator.
if(WARPMEANS_PYTHON)
  set(package ${PROJECT_BINARY_DIR}/python-emulated/warpmeans)
  add_library(python_emulated MODULE $<TARGET_OBJECTS:warpmeans_python>)
  get_target_property(libraries warpmeans_python LINK_LIBRARIES)
  list(TRANSFORM libraries REPLACE ^warpmeans$ warpmeans_emulated)
  target_link_libraries(python_emulated PRIVATE ${libraries})
  set_target_properties(python_emulated PROPERTIES
    PREFIX "" OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
  warpmeans_link_python_sources(${package})
  add_emulated_test(python.emulated ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/python/test_cuda.py)
  set_tests_properties(python.emulated PROPERTIES ENVIRONMENT
    "PYTHONPATH=${package}/..;WARPMEANS_REQUIRE_GPU=1;WARPMEANS_DATA_DIR=${WARPMEANS_DATA_DIR}")
endif()
