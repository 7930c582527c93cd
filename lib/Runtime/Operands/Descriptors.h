//===- Descriptors.h - Sparse and dense descriptors -------------*- C++ -*-===//

#pragma once

#include "CsrView.h"

#include <map>
#include <mutex>

namespace sgpu {

/// One of cuSPARSE's descriptors, kept in step with ours.
struct RawDescriptor {
  virtual ~RawDescriptor() = default;
  virtual void update(const DenseBatch &) {}
  virtual void update(const SgpuSparse &) {}

  void *handle = nullptr;
  bool owned = false;
};

/// These read `handle` into their last parameter, and do not own it yet.
std::unique_ptr<RawDescriptor> readRaw(void *handle, DenseBatch &batch);
std::unique_ptr<RawDescriptor> readRaw(void *handle, SgpuSparse &matrix);

std::unique_ptr<RawDescriptor> makeRaw(const DenseBatch &batch);
std::unique_ptr<RawDescriptor> makeRaw(const SgpuSparse &matrix);

/// The start of every descriptor.
class Located {
public:
  /// `what` is "a sparse matrix", for example, or empty once it is destroyed.
  Located(const Device &device, std::string_view what)
      : kind(device.kind), ordinal(device.ordinal), what(what) {}
  virtual ~Located() = default;

  void checkOn(const Device &device, const char *name) const {
    if (what.empty())
      refuse(name, " has been destroyed");
    if (device.kind != kind || device.ordinal != ordinal)
      refuse(name, " was created on another device");
  }

  SgpuDevice kind;
  int32_t ordinal;
  std::string_view what;
  std::unique_ptr<RawDescriptor> raw;
};

template <typename Descriptor>
Descriptor &use(const Device &device, Descriptor *descriptor,
                const char *name) {
  deref(descriptor, name).checkOn(device, name);
  if (descriptor->what != Descriptor::description)
    refuse(name, " is ", descriptor->what, ", not ", Descriptor::description);
  return *descriptor;
}

inline SgpuMode checked(SgpuMode mode) {
  if (static_cast<unsigned>(mode) > SGPU_CONJUGATE_TRANSPOSE)
    refuse("unknown mode ", mode);
  return mode;
}

void checkElementType(SgpuType type);
void checkShape(int64_t rows, int64_t cols);
void checkBatch(int64_t count, int64_t stride);
/// Checks an array of which `length` elements are used.
void checkArray(const Device &device, const char *name, const void *array,
                SgpuType type, int64_t length, int64_t capacity = -1);
void checkStorage(const SgpuStorage &storage);
/// Checks a descriptor against what a type says.
void expectOperand(const Operand &actual, const Operand &declared);

/// What is known of a matrix's indices. Its clones share it.
struct SharedPattern {
  /// The plans that read the indices as they are, not through a view.
  Keeper kept;
  /// Guards the rest.
  Mutex mutex;
  bool validated = false;
  /// The answer of `isCanonical`, once that is known.
  std::optional<bool> canonical;
  /// The check of a borrowed view, until a call has taken its findings; and
  /// whether a product need not wait for those.
  std::shared_ptr<Inspection> inspection;
  bool checksLater = false;
  /// Known once it is validated.
  BlockTraits blocks;
  enum ViewKind : uint8_t { Borrowed, Sorted, SortedTranspose };
  std::array<std::unique_ptr<CsrView>, 3> views;
  /// For the same indices with values of another type, which plans depend on.
  std::map<SgpuType, std::shared_ptr<SharedPattern>> retyped;
};

/// What a matrix shares with those that have its indices and this type.
std::shared_ptr<SharedPattern> getPattern(const SgpuSpMat &matrix,
                                          SgpuType valueType);

} // namespace sgpu

struct SgpuSpMat : sgpu::Located {
  static constexpr std::string_view description = "a sparse matrix";

  /// Checks all but the contents of the arrays.
  SgpuSpMat(const sgpu::Device &device, const SgpuSparse &arrays);
  SgpuSpMat(const sgpu::Device &device, sgpu::OwnedSparse owned)
      : Located(device, description), arrays(owned.matrix),
        ownedValues(std::make_shared<sgpu::Buffer>(std::move(owned.values))),
        ownedIndices(std::make_shared<std::pair<sgpu::Buffer, sgpu::Buffer>>(
            std::move(owned.outer), std::move(owned.inner))) {}

  sgpu::Operand operand(SgpuMode mode = SGPU_NON_TRANSPOSE) const {
    return {arrays.valueType, arrays.rows, arrays.cols, sgpu::checked(mode)};
  }
  SgpuType indexType() const { return arrays.storage.indexType; }

  void refusePending(const char *name) const;
  void refuseBatch(const char *name) const;
  /// Comes before a change of the values.
  void refuseFrozen(const char *name) const;
  /// Fails unless this is one plain CSR matrix.
  SgpuCsr getCsr(const char *name) const;
  /// Fails unless it may get another pattern.
  void checkReplaceable(const char *name) const;
  /// Checks the indices on first use.
  void validateOnce(sgpu::Device &device, const char *name);
  /// The same for arrays that `canBorrow`, which get their view. If the call
  /// `mayGoAhead` of the check, this can give its verdict to come; or else
  /// null.
  const int32_t *checkBorrowed(sgpu::Device &device, const char *name,
                               bool mayGoAhead = false);
  /// Checks the indices, and tells whether they are those of one matrix without
  /// blocks: zero-based, contiguous, sorted and distinct.
  bool isCanonical(sgpu::Device &device, const char *name);
  /// `scale` has the compute type, or is null.
  sgpu::Term getTerm(sgpu::Device &device, const char *name, SgpuMode mode,
                     const void *scale = nullptr);

  // These give a matrix with the same indices.
  /// Its own values have yet to be written.
  std::unique_ptr<SgpuSpMat> makeEmpty(sgpu::Device &device,
                                       SgpuType type) const;
  std::unique_ptr<SgpuSpMat> copyValues(sgpu::Device &device,
                                        SgpuType type) const;
  std::unique_ptr<SgpuSpMat> freeze(const sgpu::Device &device) const;

  /// Drops all that was derived from the arrays.
  void forget() {
    ++generation;
    pattern = std::make_shared<sgpu::SharedPattern>();
    viewedValues.clear();
  }

  SgpuSparse arrays;
  /// How often the arrays have been replaced.
  int64_t generation = 0;
  /// These hold the arrays that the runtime made.
  std::shared_ptr<const void> ownedValues, ownedIndices;
  /// Whether the values never change.
  bool frozen = false;
  /// Set while a step-by-step SpGEMM has yet to fill the arrays. It is the
  /// number of entries that they will need.
  std::optional<int64_t> pendingEntries;

  std::shared_ptr<sgpu::SharedPattern> pattern =
      std::make_shared<sgpu::SharedPattern>();

  /// Guards `raw` and the map below.
  sgpu::Mutex mutex;
  /// Some values in a view's order.
  struct Viewed {
    sgpu::Buffer values;
    /// For a frozen matrix: the capture in which they were gathered, or 0 if
    /// that was outside any.
    std::optional<uint64_t> gatheredIn;
  };
  /// By view, context, member of a frozen batch, and whether they are
  /// conjugated.
  std::map<
      std::tuple<const sgpu::CsrView *, const sgpu::Device *, int64_t, bool>,
      Viewed>
      viewedValues;
};

struct SgpuDnMat : sgpu::Located {
  static constexpr std::string_view description = "a dense matrix";

  /// Checks that the batch fits the capacity.
  SgpuDnMat(const sgpu::Device &device, const sgpu::DenseBatch &batch,
            int64_t capacity, std::string_view what = description);
  void set(const sgpu::Device &device, const sgpu::DenseBatch &newBatch,
           int64_t newCapacity);

  sgpu::Operand operand(SgpuMode mode = SGPU_NON_TRANSPOSE) const {
    return {batch.dense.type, batch.dense.rows, batch.dense.cols,
            sgpu::checked(mode)};
  }
  sgpu::DenseBatch applied(SgpuMode mode) const {
    return mode == SGPU_NON_TRANSPOSE ? batch : batch.transposed();
  }
  /// Fails for a batch.
  sgpu::Dense single(const char *name) const;

  sgpu::DenseBatch batch{};
  int64_t capacity = -1;
};

struct SgpuDnVec : SgpuDnMat {
  static constexpr std::string_view description = "a dense vector";
  using SgpuDnMat::SgpuDnMat;
};
