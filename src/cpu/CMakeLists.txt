set(kernels byte_screen canonical confirm float_screen pool short_screen silhouette_tile stage sums)
list(APPEND kernels block_distances direct_screen)
list(TRANSFORM kernels REPLACE ".+" "${PROJECT_SOURCE_DIR}/kernels/cpu/\\0.cpp")

target_sources(warpmeans_host PRIVATE
  arena.cpp
  backend.cpp
  batch.cpp
  cluster_sums.cpp
  clusters.cpp
  coded_rows.cpp
  cpu_info.cpp
  frame.cpp
  labeler.cpp
  parallel.cpp
  scratch.cpp
  seeding.cpp
  silhouette.cpp
  silhouette_labels.cpp
  silhouette_pass.cpp
  transform.cpp
  ${kernels}
)

# AVX3_DL has the 8-bit dot product. Kernels hold vectors in arrays, which rules out scalable ones.
target_compile_definitions(warpmeans_internal INTERFACE
  HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
)

# Without trapping math the compiler may vectorize conditional arithmetic; no value changes.
# Vector arguments only cross functions that are inlined, so their calling convention is moot.
target_compile_options(warpmeans_host PRIVATE 
  -fno-trapping-math -Wno-psabi -fno-semantic-interposition)
