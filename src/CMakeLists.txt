# Everything but the CUDA backend and the Python binding. A new folder needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/kernels/cpu/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(backends/cuda|python)/")
add_library(warpmeans_host OBJECT ${sources})
target_link_libraries(warpmeans_host
  PUBLIC warpmeans_internal hwy::hwy TBB::tbb
  PRIVATE nlohmann_json::nlohmann_json)

# AVX3_DL has the 8-bit dot product. Kernels hold vectors in arrays, which rules out scalable ones.
target_compile_definitions(warpmeans_internal INTERFACE
  HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
)

# Without trapping math the compiler may vectorize conditional arithmetic; no value changes.
# Vector arguments only cross functions that are inlined, so their calling convention is moot.
target_compile_options(warpmeans_host PRIVATE
  -fno-trapping-math -Wno-psabi -fno-semantic-interposition)

# Most files take less time to compile than the standard headers that they include, so those of one
# folder are compiled together. Highway's kernels include themselves, and so stay apart.
set_target_properties(warpmeans_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR ${folder} in_src)
  if(in_src)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
