# lit, bound to this build: `build/test/lit -sv test/IR`.
file(GENERATE OUTPUT lit CONTENT "#!/bin/sh
exec '${LLVM_TOOLS_BINARY_DIR}/lit' --param 'build=${PROJECT_BINARY_DIR}' \\
  --param 'llvm=${LLVM_TOOLS_BINARY_DIR}' --param 'cxx=${CMAKE_CXX_COMPILER}' \\
  --param 'cc=${CMAKE_C_COMPILER}' --param 'includes=${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

find_package(GTest CONFIG)
if(NOT TARGET GTest::gmock_main)
  message(STATUS "sparse-gpu: no GoogleTest, so no unit tests")
  return()
endif()
add_executable(sparse-gpu-unit-tests
  Unit/ComposingTest.cpp
  Unit/DotTest.cpp
  Unit/FormatsTest.cpp
  Unit/HandlesTest.cpp
  Unit/InteropTest.cpp
  Unit/MisuseTest.cpp
  Unit/RawDescriptorsTest.cpp
  Unit/RuntimeTest.cpp
  Unit/TileRunsTest.cpp
  # The runtime does not export this.
  ../lib/Runtime/WorkLists/TileRuns.cpp)
target_include_directories(sparse-gpu-unit-tests PRIVATE ../lib)
target_link_libraries(sparse-gpu-unit-tests PRIVATE SparseGPURuntime GTest::gmock_main)
set_target_properties(sparse-gpu-unit-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(SPARSE_GPU_WITH_CUDA)
  find_package(CUDAToolkit)
endif()
if(TARGET CUDA::cusparse)
  target_link_libraries(sparse-gpu-unit-tests PRIVATE CUDA::cusparse)
  target_compile_definitions(sparse-gpu-unit-tests PRIVATE SPARSE_GPU_HAS_CUSPARSE)
endif()

if(SPARSE_GPU_WITH_COMPILER)
  target_sources(sparse-gpu-unit-tests PRIVATE
    Unit/BuildersTest.cpp
    Unit/CompilerTest.cpp
    Unit/NamedBuildersTest.cpp
    Unit/SparsityProtoTest.cpp
    Unit/TilesTest.cpp)
  target_link_libraries(sparse-gpu-unit-tests PRIVATE SparseGPU SparseGPUIR MLIR LLVM)
endif()

# It has the compiler's insides, so it cannot share a process with the library.
if(SPARSE_GPU_WITH_COMPILER)
  add_executable(sparse-gpu-deferral-tests Unit/DeferredKernelsTest.cpp)
  target_link_libraries(sparse-gpu-deferral-tests PRIVATE
    SparseGPUCompiler MLIR LLVM GTest::gmock_main)
  set_target_properties(sparse-gpu-deferral-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

# It has the runtime's insides, so it cannot share a process with the library.
if(SPARSE_GPU_WITH_COMPILER AND SPARSE_GPU_WITH_CUDA)
  add_executable(sparse-gpu-ranking-tests Unit/RankingTest.cpp)
  target_link_libraries(sparse-gpu-ranking-tests PRIVATE
    SparseGPURuntimeObjects SparseGPUCodeGen MLIR LLVM GTest::gmock_main)
  target_compile_definitions(sparse-gpu-ranking-tests PRIVATE
    SPARSE_GPU_SWEEPS="${CMAKE_CURRENT_SOURCE_DIR}/Unit/Inputs/sweeps.txt")
  set_target_properties(sparse-gpu-ranking-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
