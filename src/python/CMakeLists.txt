find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/warpmeans)
nanobind_add_module(warpmeans_python NB_SUPPRESS_WARNINGS NB_DOMAIN warpmeans binding/module.cpp)
set_target_properties(warpmeans_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
target_compile_definitions(warpmeans_python PRIVATE WARPMEANS_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpmeans_python PRIVATE warpmeans warpmeans_internal)
# Keeps the static CUDA runtime apart from the one that PyTorch or CuPy loads.
target_link_options(warpmeans_python PRIVATE LINKER:--exclude-libs,ALL)

# Links to the sources make a folder of the build tree importable, and edits take effect at once.
function(warpmeans_link_python_sources package)
  set(sources ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/warpmeans)
  file(GLOB_RECURSE modules RELATIVE ${sources} CONFIGURE_DEPENDS ${sources}/*.py ${sources}/*.css)
  foreach(module IN LISTS modules)
    cmake_path(GET module PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endfunction()

if(NOT SKBUILD)
  warpmeans_link_python_sources(${package})
  return()
endif()

install(TARGETS warpmeans_python LIBRARY DESTINATION warpmeans COMPONENT python)
file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/nanobind
  COMPONENT python)

# A wheel carries its shared libraries. They get names of their own, because a process loads one
# library per name, and another package's oneTBB or Highway may be of another version.
find_program(PATCHELF patchelf REQUIRED)
foreach(library IN ITEMS TBB::tbb hwy::hwy)
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL "SHARED_LIBRARY")
    continue()
  endif()
  install(CODE "
    set(library \"$<TARGET_FILE:${library}>\")
    set(soname \"$<TARGET_SONAME_FILE_NAME:${library}>\")
    set(extension \"$<TARGET_FILE_NAME:warpmeans_python>\")
    set(patchelf \"${PATCHELF}\")
    include(\"${CMAKE_CURRENT_SOURCE_DIR}/bundle_library.cmake\")" COMPONENT python)
endforeach()
