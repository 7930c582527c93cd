# The tools and flags of `make build` and of pip's builds, for `cmake -C`. A tool
# that is missing is left to CMake, and -D overrides any setting.

find_program(SPARSE_GPU_LLVM_CONFIG llvm-config-22)
if(SPARSE_GPU_LLVM_CONFIG)
  execute_process(COMMAND ${SPARSE_GPU_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(MLIR_DIR ${prefix}/lib/cmake/mlir CACHE PATH "")
endif()

find_program(SPARSE_GPU_CLANG clang++-22)
if(SPARSE_GPU_CLANG)
  set(CMAKE_C_COMPILER clang-22 CACHE STRING "")
  set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")

find_program(SPARSE_GPU_LLD ld.lld-22)
if(SPARSE_GPU_CLANG AND SPARSE_GPU_LLD)
  foreach(kind SHARED MODULE EXE)
    set(CMAKE_${kind}_LINKER_FLAGS -fuse-ld=lld CACHE STRING "")
  endforeach()
endif()

# With paths relative to the checkout, all checkouts share ccache's objects.
# The other two settings extend that to the users of a precompiled header. With
# pch_defines, ccache would also share that header, which suits one folder only.
find_program(SPARSE_GPU_CCACHE ccache)
if(SPARSE_GPU_CCACHE)
  cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
  foreach(language CXX CUDA)
    set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout}
      CCACHE_SLOPPINESS=time_macros CCACHE_PCH_EXTSUM=1 ccache CACHE STRING "")
  endforeach()
endif()
