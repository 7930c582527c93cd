//===- MaskCall.h - One masked attention, once checked ----------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Matrices.h"
#include "sparse-gpu-rt/detail/Masks.h"
#include "sparse-gpu-rt/detail/kernels/MaskKernels.h"

namespace sgpu::masks {

/// The types of the Arguments, as the runtime fills them in.
template <typename TensorMap>
struct NumbersWith {
  using Address = const void *;
  using Int = int32_t;
  using Long = int64_t;
  using Map = TensorMap;
};

/// There are heads, and queries or keys.
struct Call {
  Device &device;
  const SgpuStrategy &strategy;
  /// By Role.
  const SgpuMaskArray *arrays;
  int32_t batch, heads, keyHeads, rows, cols, low, high;
  double scale, dropout;

  bool has(Role role) const { return arrays[role].elementBytes != 0; }
  bool isGradient() const { return has(OutGrad); }
};

/// The lists of steps of a call, for each side that a pass owns. They last
/// until the device's next call.
class StepLists {
public:
  explicit StepLists(const Call &call);

  /// The first of one side's, and the steps from a band to the next.
  struct Side {
    Step *steps;
    int64_t bands, pitch;
  };
  std::array<Side, 2> sides{};
  /// The members and the heads that have lists of their own.
  int64_t batch = 1, heads = 1;

private:
  Scratch memory;
};

/// A call's arguments, with its scratch memory. Sums have `numberBytes`.
class Binding {
public:
  Binding(const Call &call, int64_t numberBytes);

  template <typename T>
  void fill(Arguments<T> &to, Pass pass) const;

private:
  const Call &call;
  StepLists lists;
  int32_t padded;
  Scratch summaries, roomForCentres;
  SgpuMaskArray centres{};
};

template <typename T>
void Binding::fill(Arguments<T> &to, Pass pass) const {
  // `dims` has the array's dimension for each of the four strides, or a space.
  auto view = [](const SgpuMaskArray &array, std::string_view dims) {
    auto stride = [&](int at) {
      int dim = dims[at] - '0';
      return dim < 0 || array.sizes[dim] <= 1
                 ? 0
                 : array.strides[dim] * array.elementBytes;
    };
    return Heads<T>{array.data, stride(0), stride(1), stride(2), stride(3)};
  };
  auto describe = [&](Role role, std::string_view dims = "0123") {
    return view(call.arrays[role], dims);
  };
  bool byKeys = ownsKeys(pass);
  const StepLists::Side &side = lists.sides[byKeys];
  int64_t bandBytes = side.pitch * static_cast<int64_t>(sizeof(Step));
  auto spread = [](const void *data, int64_t batch, int64_t heads, int64_t rows,
                   int64_t rowBytes) {
    return Heads<T>{data, batch > 1 ? heads * rows * rowBytes : 0,
                    heads > 1 ? rows * rowBytes : 0, rowBytes, 0};
  };
  const int64_t *members = call.arrays[Tiles].sizes;
  const auto *offsets = static_cast<const int32_t *>(call.arrays[Offsets].data);
  if (offsets && byKeys)
    offsets += members[0] * members[1] * call.rows;
  auto bitsOf = [](double number) {
    int64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    return bits;
  };
  to = {describe(Queries),
        describe(Keys),
        describe(Values),
        describe(Out),
        describe(LogSums, "012 "),
        describe(OutGrad),
        describe(QueriesGrad),
        describe(KeysGrad),
        describe(ValuesGrad),
        describe(QueryIds, "0 1 "),
        describe(KeyIds, "0 1 "),
        describe(Bias, " 0  "),
        spread(side.steps, lists.batch, lists.heads, side.bands, bandBytes),
        spread(offsets, members[0], members[1], byKeys ? call.cols : call.rows,
               sizeof *offsets),
        call.arrays[Bitmaps].data,
        call.arrays[Indices].data,
        call.arrays[Seed].data,
        summaries.memory,
        view(centres, "0123"),
        bitsOf(call.scale),
        bitsOf(call.dropout),
        call.batch,
        call.heads,
        call.keyHeads,
        call.rows,
        call.cols,
        padded,
        static_cast<int32_t>(call.arrays[Indices].sizes[0]),
        call.low,
        call.high,
        0};
}

/// Gives the name of the family that ran.
std::string_view runOnGpu(gpu::CudaDevice &device, const Call &call);

/// Checks one array for each Role, against each other and what `sizes` has of
/// the absent ones.
void checkArrays(const SgpuMaskArray *arrays, Sizes sizes, Role firstResult,
                 Role lastResult);
void requireContiguous(const SgpuMaskArray &array, Role role);

} // namespace sgpu::masks
