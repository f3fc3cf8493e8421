# The CUDA emulator, which takes the place of CUDA's runtime. emulator.hpp says what it catches.
find_package(Threads REQUIRED)

function(add_emulator_library target)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PUBLIC warpmeans_internal PRIVATE Threads::Threads)
  target_include_directories(${target} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  # In every build, it is optimized for this machine and has no sanitizer: kernels check themselves.
  target_compile_options(${target} PRIVATE -O3 -march=native -fno-sanitize=all
    -fno-strict-aliasing -fwrapv -fno-trapping-math -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
endfunction()

add_emulator_library(cuda_emulator
  ptx/collectives.cpp
  ptx/control_flow.cpp
  ptx/decoder.cpp
  ptx/floats.cpp
  ptx/global_memory.cpp
  ptx/grid_scheduler.cpp
  ptx/integers.cpp
  ptx/logic.cpp
  ptx/machine.cpp
  ptx/memory_access.cpp
  ptx/races.cpp
  ptx/registers.cpp
  ptx/syntax.cpp
  ptx/tensor_cores.cpp
  ptx/warp_scheduler.cpp
  runtime/copies.cpp
  runtime/devices.cpp
  runtime/graphs.cpp
  runtime/kernels.cpp
  runtime/launch.cpp
  runtime/memory.cpp
  runtime/runtime.cpp
  runtime/streams.cpp)

# The whole library: the objects that ship, with the emulator under them.
add_library(warpmeans_emulated STATIC
  $<TARGET_OBJECTS:warpmeans_host> $<TARGET_OBJECTS:warpmeans_cuda>)
target_link_libraries(warpmeans_emulated PUBLIC cuda_emulator hwy::hwy TBB::tbb)

# The library opens cuBLAS and NCCL by name, and gets these because they are loaded already.
function(add_stand_in name version)
  add_emulator_library(${name}_stand_in runtime/${name}.cpp)
  target_link_libraries(${name}_stand_in PRIVATE cuda_emulator)
  set_target_properties(${name}_stand_in PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_link_libraries(warpmeans_emulated PUBLIC ${name}_stand_in)
endfunction()
target_link_options(warpmeans_emulated INTERFACE LINKER:--no-as-needed)
add_stand_in(cublas ${CUDAToolkit_VERSION_MAJOR})
if(WARPMEANS_NCCL AND WARPMEANS_NCCL_INCLUDE_DIR)
  add_stand_in(nccl 2)
  target_include_directories(nccl_stand_in SYSTEM PRIVATE ${WARPMEANS_NCCL_INCLUDE_DIR})
endif()

if(WARPMEANS_SANITIZE)
  return()
endif()

# With the objects themselves, so that the linker leaves out no file whose kernels are never used.
add_executable(audit_test audit_test.cpp $<TARGET_OBJECTS:warpmeans_cuda>)
target_link_libraries(audit_test PRIVATE warpmeans_emulated GTest::gtest_main)
target_compile_options(audit_test PRIVATE -O0)
add_test(NAME emulator.audit COMMAND audit_test)
set_tests_properties(emulator.audit PROPERTIES LABELS emulated FIXTURES_REQUIRED full_kernel_log
  ENVIRONMENT WARPMEANS_KERNEL_LOG=${kernel_log})

add_executable(emulator_test cub_test.cpp faults_test.cu runtime_test.cu)
target_link_libraries(emulator_test PRIVATE warpmeans_emulated GTest::gtest_main)
add_emulated_test(emulator emulator_test)

find_path(WARPMEANS_CUTLASS_INCLUDE_DIR cutlass/gemm/device/gemm.h HINTS ENV CUTLASS_INCLUDE_DIR)
if(WARPMEANS_CUTLASS_INCLUDE_DIR)
  target_sources(emulator_test PRIVATE cutlass_test.cu)
  target_include_directories(emulator_test SYSTEM PRIVATE ${WARPMEANS_CUTLASS_INCLUDE_DIR})
  set_source_files_properties(cutlass_test.cu PROPERTIES COMPILE_OPTIONS --expt-relaxed-constexpr)
else()
  message(STATUS "warpmeans: leaving out the emulator's calibration on CUTLASS, which was not found")
endif()
