cmake_minimum_required(VERSION 3.25)
project(warpmeans VERSION 0.1.0 LANGUAGES CXX)

option(WARPMEANS_CUDA "Build the CUDA backend if nvcc is found" ON)
option(WARPMEANS_NCCL "Let ranks with cards use NCCL if its header is found" ON)
option(WARPMEANS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPMEANS_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WARPMEANS_BENCHMARKS "Build the benchmarks" OFF)
option(WARPMEANS_PYTHON "Build the Python extension" OFF)
option(WARPMEANS_EMULATOR "Embed PTX that the tests can interpret, and build those tests" OFF)
option(WARPMEANS_STRICT "Make register spills and other warnings about the kernels errors" OFF)
set(WARPMEANS_SANITIZE "" CACHE STRING "Sanitizer: address (with undefined) or thread")
set(WARPMEANS_DATA_DIR ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH "Optional data for tests")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# What every part of the project, tests included, needs in order to see the internals.
add_library(warpmeans_internal INTERFACE)
target_include_directories(warpmeans_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_features(warpmeans_internal INTERFACE cxx_std_20)

add_subdirectory(src)

add_library(warpmeans $<TARGET_OBJECTS:warpmeans_host>)
add_library(warpmeans::warpmeans ALIAS warpmeans)
target_include_directories(warpmeans PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(warpmeans PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_features(warpmeans PUBLIC cxx_std_20)
target_link_libraries(warpmeans PRIVATE hwy::hwy TBB::tbb)
set_target_properties(warpmeans PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_subdirectory(src/backends/cuda)
include(cmake/install.cmake)

if(WARPMEANS_PYTHON)
  add_subdirectory(src/python)
endif()
if(WARPMEANS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WARPMEANS_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WARPMEANS_BENCHMARKS)
  add_subdirectory(bench)
endif()
