//===- DotHost.cpp - The product on packed weights, on the CPU ------------===//
//
// It adds up in double, which is exact for integers.
//
//===----------------------------------------------------------------------===//

#include "DotCall.h"
#include "Runtime/Core/Interrupts.h"

#include <Eigen/Core>

using namespace sgpu;
using Eigen::numext::bit_cast;

static float fromHalf(uint32_t bits) {
  return bit_cast<Eigen::half>(static_cast<uint16_t>(bits));
}

static double toNumber(SgpuType type, uint32_t bits) {
  switch (type) {
  case SGPU_F16:
    return fromHalf(bits);
  case SGPU_BF16:
    return bit_cast<float>(bits << 16);
  case SGPU_I8:
    return static_cast<int8_t>(bits);
  case SGPU_E4M3:
    // As an f16 with one exponent bit to spare, whose bias is 8 higher.
    return (bits & 0x7F) == 0x7F
               ? NAN
               : 256 * fromHalf((bits & 0x80) << 8 | (bits & 0x7F) << 7);
  case SGPU_E5M2:
    return fromHalf(bits << 8);
  case SGPU_F32:
    return bit_cast<float>(bits);
  default:
    return static_cast<int32_t>(bits);
  }
}

static uint32_t toBits(SgpuType type, double sum) {
  if (type == SGPU_I32)
    return static_cast<int64_t>(sum);
  auto rounded = static_cast<float>(sum);
  if (type == SGPU_F32)
    return bit_cast<uint32_t>(rounded);
  return type == SGPU_F16 ? bit_cast<uint16_t>(Eigen::half(rounded))
                          : bit_cast<uint16_t>(Eigen::bfloat16(rounded));
}

void host::multiply(Device &device, const DotCall &call) {
  const Strided &dense = call.dense.array, &out = call.out.array;
  PackedGroups weights = call.weights->groups();
  int64_t m = call.out.rows(), n = call.out.cols(), k = call.dense.rows();
  auto read = [&](const Strided &array, int64_t index) {
    return toNumber(array.type, array.load(array.offsetOf(index)));
  };

  std::optional<DenseRoom> expanded;
  if (!call.isPlainTwoFour())
    call.weights->unpack(device,
                         expanded.emplace(device, call.weights->extent).array,
                         Copying::MarkEntries);

  Eigen::MatrixXf transposed(n, k);
  Eigen::VectorXd sums(n);
  for (int64_t line = 0; line < call.out.batch() * m; ++line) {
    for (int64_t i = 0; line % m == 0 && i < k * n; ++i)
      transposed(i) = static_cast<float>(read(dense, line / m * k * n + i));
    for (int64_t col = 0; col < n; ++col)
      sums[col] = call.accumulate ? read(out, line * n + col) : 0;
    for (int64_t at = 0; expanded && at < k; ++at, spend(1 + n))
      if (uint32_t bits = expanded->array.load(call.transposed ? at * m + line
                                                               : line * k + at))
        sums += toNumber(dense.type, bits) * transposed.col(at).cast<double>();
    for (int64_t first = 0; !expanded && first < k; first += 4) {
      spend(1 + n);
      Group group = weights[(line * k + first) / 4];
      for (uint32_t position : {group.nibble & 3, group.nibble >> 2})
        sums += toNumber(dense.type, group.at(position)) *
                transposed.col(first + position).cast<double>();
    }
    for (int64_t col = 0; col < n; ++col)
      out.store(out.offsetOf(line * n + col), toBits(out.type, sums[col]));
  }
}
