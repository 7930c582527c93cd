//===- sparse-gpu-opt.c - The optimizer driver ----------------------------===//

#include "sparse-gpu-c/Compiler.h"

int main(int argc, char **argv) { return sgpuOptMain(argc, argv); }
