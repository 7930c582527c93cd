# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/own-compiler
cmake_minimum_required(VERSION 3.25)
project(OwnCompiler LANGUAGES C CXX) # LLVM's package needs C.

find_package(SparseGPU 0.1 REQUIRED)

add_executable(own-compiler main.cpp)
target_link_libraries(own-compiler PRIVATE SparseGPU::Pipelines SparseGPU::Runtime)

add_executable(partial-compiler partial.cpp)
target_link_libraries(partial-compiler PRIVATE SparseGPU::Pipelines SparseGPU::Runtime)
