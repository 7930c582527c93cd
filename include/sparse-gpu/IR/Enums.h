//===- Enums.h - The dialect's enums ----------------------------*- C++ -*-===//

#ifndef SPARSE_GPU_IR_ENUMS_H
#define SPARSE_GPU_IR_ENUMS_H

#include "mlir/IR/OpImplementation.h"

#include "sparse-gpu/IR/Enums.h.inc"

#endif // SPARSE_GPU_IR_ENUMS_H
