set(small_sources
  apply.cpp
  eigenproblem.cpp
  files.cpp
  fit_columns.cpp
  fit_pca.cpp
  fit_power.cpp
  host_steps.cpp
  input.cpp
  reference.cpp
  saved_model.cpp
  step.cpp
  ../cpu/ranks.cpp
  ../cpu/steps.cpp
)
target_sources(warpmeans_host PRIVATE
  ${small_sources}
  model_file.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cpu/eigen_steps.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cpu/step_runs.cpp
)
target_link_libraries(warpmeans_host PRIVATE nlohmann_json::nlohmann_json)

# These take less time to compile than the standard headers that each includes, so they share them.
set_target_properties(warpmeans_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${small_sources} TARGET_DIRECTORY warpmeans_host
  PROPERTIES UNITY_GROUP preprocess)

# Instrumenting the JSON library would take long and find nothing: it shares no data between threads.
if(WARPMEANS_SANITIZE STREQUAL "thread")
  set_source_files_properties(model_file.cpp TARGET_DIRECTORY warpmeans_host
    PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-g0;-Og;-DNDEBUG")
endif()
