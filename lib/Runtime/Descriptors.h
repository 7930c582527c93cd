//===- Descriptors.h - Sparse and dense descriptors -------------*- C++ -*-===//

#ifndef SPARSE_GPU_LIB_RUNTIME_DESCRIPTORS_H
#define SPARSE_GPU_LIB_RUNTIME_DESCRIPTORS_H

#include "Device.h"

#include <mutex>

namespace sgpu {

/// The device whose memory a descriptor points to.
class Located {
public:
  explicit Located(const Device &device)
      : kind(device.kind), ordinal(device.ordinal) {}

  void checkOn(const Device &device, const char *name) const {
    if (device.kind != kind || device.ordinal != ordinal)
      refuse(name, " was created on another device");
  }

private:
  SgpuDevice kind;
  int32_t ordinal;
};

template <typename Descriptor>
Descriptor &use(const Device &device, Descriptor *descriptor,
                const char *name) {
  deref(descriptor, name).checkOn(device, name);
  return *descriptor;
}

inline SgpuMode checked(SgpuMode mode) {
  if (static_cast<unsigned>(mode) > SGPU_CONJUGATE_TRANSPOSE)
    refuse("unknown mode ", mode);
  return mode;
}

/// What a device has worked out about one pattern.
struct Plans {
  virtual ~Plans() = default;
};

} // namespace sgpu

struct SgpuSpMat : sgpu::Located {
  SgpuSpMat(const sgpu::Device &device, const SgpuCsr &csr)
      : Located(device), csr(csr) {}

  /// Inspects the indices on first use, and refuses bad ones.
  sgpu::Structure getStructure(sgpu::Device &device, const char *name);
  sgpu::Operand operand(SgpuMode mode = SGPU_NON_TRANSPOSE) const {
    return {csr.valueType, csr.rows, csr.cols, sgpu::checked(mode)};
  }
  /// Drops all that was derived from the arrays.
  void forget() {
    ++generation;
    structure.reset();
    plans.reset();
  }

  SgpuCsr csr;
  /// How often the arrays have been replaced.
  int64_t generation = 0;
  /// Holds the arrays, if the runtime made them.
  sgpu::OwnedCsr storage;
  /// Set while a step-by-step SpGEMM has yet to fill the arrays. It is the
  /// number of entries that they will need.
  std::optional<int64_t> pendingEntries;

  /// Guards the two below.
  std::mutex mutex;
  std::optional<sgpu::Structure> structure;
  std::unique_ptr<sgpu::Plans> plans;
};

struct SgpuDnMat : sgpu::Located {
  SgpuDnMat(const sgpu::Device &device, const sgpu::Dense &dense)
      : Located(device), dense(dense) {}

  sgpu::Operand operand(SgpuMode mode = SGPU_NON_TRANSPOSE) const {
    return {dense.type, dense.rows, dense.cols, sgpu::checked(mode)};
  }
  sgpu::Dense applied(SgpuMode mode) const {
    return mode == SGPU_NON_TRANSPOSE ? dense : dense.transposed();
  }

  sgpu::Dense dense;
};

struct SgpuDnVec : SgpuDnMat {
  using SgpuDnMat::SgpuDnMat;
};

#endif // SPARSE_GPU_LIB_RUNTIME_DESCRIPTORS_H
