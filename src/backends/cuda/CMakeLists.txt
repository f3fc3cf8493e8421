if(NOT WARPMEANS_HAS_CUDA)
  target_sources(warpmeans PRIVATE absent.cpp)
  return()
endif()

# The library links these objects to CUDA's runtime, and the tests also link them to the emulator.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "(absent|nccl)\\.cpp$")
add_library(warpmeans_cuda OBJECT ${sources})
target_link_libraries(warpmeans_cuda PRIVATE warpmeans_internal hwy::hwy TBB::tbb)
target_include_directories(warpmeans_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_sources(warpmeans PRIVATE $<TARGET_OBJECTS:warpmeans_cuda>)
target_link_libraries(warpmeans PRIVATE CUDA::cudart_static)

# Only NCCL's header is needed here. The library is loaded on first use.
if(WARPMEANS_NCCL)
  find_path(WARPMEANS_NCCL_INCLUDE_DIR nccl.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{NCCL_HOME}/include)
endif()
if(WARPMEANS_NCCL AND WARPMEANS_NCCL_INCLUDE_DIR)
  target_sources(warpmeans_cuda PRIVATE platform/nccl.cpp)
  target_include_directories(warpmeans_cuda SYSTEM PRIVATE ${WARPMEANS_NCCL_INCLUDE_DIR})
else()
  message(STATUS "warpmeans: building without NCCL; ranks with cards add their sums on the host")
  target_sources(warpmeans_cuda PRIVATE platform/nccl_absent.cpp)
endif()

# Each release of nvcc allocates registers in its own way, so a spill must not stop a user's build.
if(WARPMEANS_STRICT)
  get_target_property(own_kernels warpmeans_cuda SOURCES)
  list(FILTER own_kernels INCLUDE REGEX "\\.cu$")
  list(FILTER own_kernels EXCLUDE REGEX "primitives\\.cu$")
  set_source_files_properties(${own_kernels} PROPERTIES
    COMPILE_OPTIONS "--Werror=all-warnings;-Xptxas=--warn-on-spills,--warning-as-error")
endif()
