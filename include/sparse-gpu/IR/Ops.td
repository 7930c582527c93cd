//===- Ops.td - Every op of the dialect --------------------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_OPS_TD
#define SPARSE_GPU_IR_OPS_TD

include "sparse-gpu/IR/ArrayOps.td"
include "sparse-gpu/IR/AttentionOps.td"
include "sparse-gpu/IR/ConversionOps.td"
include "sparse-gpu/IR/DenseOps.td"
include "sparse-gpu/IR/DescriptorOps.td"
include "sparse-gpu/IR/DotOps.td"
include "sparse-gpu/IR/EntryOps.td"
include "sparse-gpu/IR/GemmOps.td"
include "sparse-gpu/IR/GraphOps.td"
include "sparse-gpu/IR/MaskOps.td"
include "sparse-gpu/IR/PackedOps.td"
include "sparse-gpu/IR/ProductOps.td"
include "sparse-gpu/IR/ReplayOps.td"
include "sparse-gpu/IR/ScratchOps.td"
include "sparse-gpu/IR/SolveOps.td"
include "sparse-gpu/IR/SparseOps.td"
include "sparse-gpu/IR/SpGEMMOps.td"
include "sparse-gpu/IR/TensorOps.td"

#endif // SPARSE_GPU_IR_OPS_TD
