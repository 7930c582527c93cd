# Most of a source file's time goes to MLIR's headers, so Clang reads them once.

# sparse_gpu_precompile(OWNER TARGET...): OWNER builds the header for them all.
function(sparse_gpu_precompile owner)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    return()
  endif()
  target_precompile_headers(${owner} PRIVATE <Precompiled.h>)
  foreach(target ${ARGN})
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endforeach()
  set_property(TARGET ${owner} ${ARGN} APPEND PROPERTY
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/lib/Precompiled)

  # For ccache to share objects among build folders, it must not see the
  # folder's path, which is in CMake's own header's name and in the precompiled
  # file. It hashes the .sum in that file's place, and still every header.
  string(REPLACE <PCH_HEADER> Precompiled.h options "${CMAKE_CXX_COMPILE_OPTIONS_USE_PCH}")
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH ${options} PARENT_SCOPE)
  file(CONFIGURE OUTPUT CMakeFiles/${owner}.dir/cmake_pch.hxx.pch.sum CONTENT ${owner})
endfunction()
