//===- BufferUses.h - Who touches each buffer -------------------*- C++ -*-===//

#ifndef SPARSE_GPU_ANALYSIS_BUFFERUSES_H
#define SPARSE_GPU_ANALYSIS_BUFFERUSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::sparse_gpu {

/// Marks a memref.get_global whose data is used on the GPU, and a linalg op
/// that runs there.
inline constexpr StringLiteral residentAttrName = "sparse_gpu.resident";
/// Marks a memref.load or store, or a call of a function without a body, that
/// stands for an op on tensors, and so may reach the GPU from the host.
inline constexpr StringLiteral elementAttrName = "sparse_gpu.element";
/// Marks a function that frees its own buffers, and returns only new ones.
inline constexpr StringLiteral hostLoopsAttrName = "sparse_gpu.host_loops";
/// Marks an op of another dialect that only looks at a descriptor.
inline constexpr StringLiteral inspectsAttrName = "sparse_gpu.inspects";

/// Whether a type is that of a memref in memory space 1, or in
/// `#gpu.address_space<global>`.
bool isInGlobalSpace(Type type);

/// Groups the memrefs and descriptors of a module that may stand for the same
/// memory, through views, control flow and calls, and sums up each group's
/// uses.
class BufferUses {
public:
  struct Summary {
    /// An op that needs the memory on the device. For an argument or result of
    /// a function that nothing calls, that is the function.
    Operation *onDevice = nullptr;
    /// An op that needs it in host memory.
    Operation *onHost = nullptr;
    /// An op that reads it as metadata.
    Operation *asMetadata = nullptr;
    /// Through any member of the group.
    bool written = false;
  };

  explicit BufferUses(ModuleOp module);

  Summary lookup(Value value) const;
  bool mayAlias(Value a, Value b) const;
  bool isCalled(Operation *function) const { return called.contains(function); }
  /// Whether a host op gets copies of its buffers if they are on the GPU.
  bool reachesDevice(Operation *op) const { return reaching.contains(op); }

  /// Whether an op writes through this value, or through one that it becomes.
  /// That a written buffer may take its place does not count.
  bool isSeenWritten(Value value) const { return seenWritten.contains(value); }
  /// The same, counting ops whose effects are unknown.
  bool mayBeWritten(Value value) const { return maybeWritten.contains(value); }

private:
  using Flow = function_ref<void(Value from, Value to)>;
  void forEachFlow(Operation *op, Flow flow);
  void recordWrites(Operation *op);
  void spreadToSources(DenseSet<Value> &values) const;
  void recordUses(Operation *op);
  void spreadDevice();
  Value getLeader(Value value) const;
  Summary &summaryOf(Value value) { return summaries[getLeader(value)]; }

  SymbolTableCollection symbols;
  llvm::EquivalenceClasses<Value> groups;
  llvm::MapVector<Value, Summary> summaries;
  /// The first value seen for each memref.global.
  DenseMap<Attribute, Value> globals;
  DenseMap<Operation *, SmallVector<Operation *>> returns;
  DenseSet<Operation *> called, reaching;
  /// The values that may become each one.
  DenseMap<Value, SmallVector<Value>> sources;
  DenseSet<Value> seenWritten, maybeWritten;
  /// Groups that must be on one side, as a linalg op uses them all.
  llvm::EquivalenceClasses<Value> together;
  /// The two sides of each memref.copy, which had better be.
  SmallVector<std::pair<Value, Value>> copies;
  /// A sparse matrix is in the group of its values. Each CSR one with its other
  /// two arrays.
  SmallVector<std::array<Value, 3>> patterns;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_ANALYSIS_BUFFERUSES_H
