//===- SparsityProto.h - #sparse_gpu.sparsity as XLA's bytes ----*- C++ -*-===//
//
// The wire format of XLA's SparsityDescriptor: five varints, numbered in the
// order of the attribute's parameters.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_IR_SPARSITYPROTO_H
#define SPARSE_GPU_IR_SPARSITYPROTO_H

#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {

/// Fields that are zero are left out, as protobuf itself does.
std::string encodeSparsity(SparsityAttr sparsity);
/// The same, after its length as a varint.
std::string encodeDelimitedSparsity(SparsityAttr sparsity);

/// Absent fields are zero, unknown ones are skipped, and a field's last value
/// wins. Gives null, and an error at `loc`, for malformed bytes or for values
/// that the attribute does not allow.
SparsityAttr decodeSparsity(Location loc, StringRef bytes);
/// Takes one message with its length off the front of `bytes`, if it is valid.
SparsityAttr decodeDelimitedSparsity(Location loc, StringRef &bytes);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_IR_SPARSITYPROTO_H
