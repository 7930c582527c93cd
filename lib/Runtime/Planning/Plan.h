//===- Plan.h - One way to run one kind of call -----------------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Device.h"

namespace sgpu::gpu {

/// A plan of any op.
class AnyPlan {
public:
  virtual ~AnyPlan() = default;
  /// The device memory that it holds.
  virtual int64_t bytes() const = 0;
  /// Whether an operand that it was made for is gone.
  virtual bool isStale() const { return false; }
  /// Whether it has stood in for long enough, and its successor is to be made.
  virtual bool isDue(CudaDevice &) const { return false; }
};

/// Serves the calls of one context that differ only in scalars, and in the
/// operands' values and their addresses (not their alignment).
template <typename Call>
class Plan : public AnyPlan {
public:
  /// Neither allocates nor waits.
  virtual void run(CudaDevice &device, const Call &call) = 0;

  /// Whether the rows of its result may be cut short and lie anywhere.
  virtual bool writesAnyRows() const { return false; }

  // For calls that bring a workspace, or ask for its size.

  virtual int64_t workspaceBytes() const { return 0; }
  /// Leaves in the call's workspace what `run` needs there.
  virtual void preprocess(CudaDevice &, const Call &) {}
};

} // namespace sgpu::gpu
