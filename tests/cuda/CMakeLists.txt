# These run on a card and under the emulator alike.
add_library(cuda_suite OBJECT)
warpmeans_test_sources(cuda_suite
  yinyang_test.cpp
  guest_test.cpp
  packed_test.cpp
  plans_test.cpp
  real_data_test.cpp
  silhouette_test.cpp
  streaming_test.cpp)
target_include_directories(cuda_suite SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# On a card, these tie the emulator's models of instructions to the hardware.
add_library(kernel_suite OBJECT)
target_link_libraries(kernel_suite PRIVATE test_support)
target_sources(kernel_suite PRIVATE bounds_test.cu ptx_test.cu)
set(suites cuda_suite $<$<NOT:$<BOOL:${WARPMEANS_SANITIZE}>>:$<TARGET_OBJECTS:kernel_suite>>)

if(WARPMEANS_SANITIZE)
  set_target_properties(kernel_suite PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  add_executable(cuda_test)
  target_link_libraries(cuda_test PRIVATE ${suites} warpmeans CUDA::cudart_static)
  add_test(NAME cuda.card COMMAND cuda_test --gtest_filter=-*Bound.*)
  set_tests_properties(cuda.card PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.*SKIPPED")
endif()
if(NOT WARPMEANS_EMULATOR)
  return()
endif()

add_executable(cuda_emulated_test)
warpmeans_test_sources(cuda_emulated_test counted_guest_test.cpp traffic_test.cpp)
if(TARGET nccl_stand_in)
  target_sources(cuda_emulated_test PRIVATE linked_cards_test.cpp)
endif()
target_link_libraries(cuda_emulated_test PRIVATE ${suites} warpmeans_emulated)
set(filter "*")
if(WARPMEANS_SANITIZE)
  set(filter "-RealData.*:Screens.*")  # long kernels, which the sanitizers do not see
endif()
add_emulated_test(cuda.emulated cuda_emulated_test --gtest_filter=${filter})
