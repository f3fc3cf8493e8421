# Compilers and flags. Sets WARPMEANS_HAS_CUDA.

# Fused multiply-adds would make results depend on the target, so they are only ever explicit.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-fast-math;-fno-math-errno;-Wall;-Wextra>")
set(CMAKE_CXX_EXTENSIONS OFF)

if(WARPMEANS_SANITIZE)
  set(sanitize -fsanitize=${WARPMEANS_SANITIZE})
  if(WARPMEANS_SANITIZE STREQUAL "address")
    list(APPEND sanitize -fsanitize=undefined -fno-sanitize-recover=all)
  endif()
  list(TRANSFORM sanitize PREPEND -Xcompiler= OUTPUT_VARIABLE sanitize_host_code)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitize}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${sanitize_host_code}>")
  add_link_options(${sanitize})
endif()

set(WARPMEANS_OLDEST_CUDA 12.8)
set(WARPMEANS_HAS_CUDA OFF)
if(WARPMEANS_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # Headers and runtime must be this compiler's own, even if another nvcc is on the path.
    if(IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}" AND NOT DEFINED CUDAToolkit_ROOT)
      cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH CUDAToolkit_ROOT)
      cmake_path(GET CUDAToolkit_ROOT PARENT_PATH CUDAToolkit_ROOT)
    endif()
    find_package(CUDAToolkit ${WARPMEANS_OLDEST_CUDA})
  endif()
  if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90-real 100-real 120)
    endif()
    enable_language(CUDA)
    set(WARPMEANS_HAS_CUDA ON)
    # CMake 3.25 cannot select C++20 for CUDA.
    add_compile_options(
      "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--fmad=false;-Xcompiler=-ffp-contract=off>")
    # These are nvcc's defaults, unless the program's own flags have --use_fast_math.
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--ftz=false;--prec-div=true;--prec-sqrt=true>")
    if(WARPMEANS_EMULATOR)
      set(readable_ptx -gencode=arch=compute_75,code=compute_75
        -gencode=arch=compute_90,code=compute_90 --no-compress -lineinfo)
      add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${readable_ptx}>")
    endif()
  else()
    message(STATUS
      "warpmeans: found no nvcc ${WARPMEANS_OLDEST_CUDA} or later; building for the CPU only")
  endif()
endif()
