//===- HostProducts.h - A product's arithmetic on the CPU -------*- C++ -*-===//

#pragma once

#include "HostLoops.h"

#include <Eigen/Core>

namespace sgpu::host {

/// The device's 16-bit types, as `Elements` takes them.
struct Halves {
  using F16 = Eigen::half;
  using BF16 = Eigen::bfloat16;
};

/// For elements of type In, and results of type Out.
template <typename Input, typename Output>
struct Arithmetic {
  using In = Input;
  using Out = Output;
  using Compute = std::conditional_t<sizeof(Out) == 2, float, Out>;
  using Sum = Wide<Out>;

  template <typename T>
  static Sum widen(T value) {
    return Sum(static_cast<Compute>(value));
  }
  static Out narrow(Sum sum) {
    return static_cast<Out>(static_cast<Compute>(sum));
  }
  static Sum load(const Dense &dense, int64_t row, int64_t col) {
    return widen(
        static_cast<const In *>(dense.values)[dense.positionOf(row, col)]);
  }

  /// out = alpha * sum + beta * out, which is not read if beta is 0.
  void update(const Dense &dense, int64_t row, int64_t col, Sum sum) const {
    Out &out = static_cast<Out *>(dense.values)[dense.positionOf(row, col)];
    Sum result = alpha * sum;
    if (beta != Sum(0))
      result += beta * widen(out);
    out = narrow(result);
  }

  Sum alpha, beta;
};

/// Calls `f` with the Arithmetic of a product's types and scalars.
template <typename F>
void withArithmetic(SgpuType input, SgpuType output, const Scalar &alpha,
                    const Scalar &beta, F f) {
  auto as = [&](auto in, auto out) {
    using A = Arithmetic<decltype(in), decltype(out)>;
    f(A{alpha.as<typename A::Compute>(), beta.as<typename A::Compute>()});
  };
  auto intoFloatOr = [&](auto in, auto out) {
    output == SGPU_F32 ? as(in, float()) : as(in, out);
  };
  switch (input) {
  case SGPU_F16:
    return intoFloatOr(Eigen::half(), Eigen::half());
  case SGPU_BF16:
    return intoFloatOr(Eigen::bfloat16(), Eigen::bfloat16());
  case SGPU_I8:
    return intoFloatOr(int8_t(), int32_t());
  case SGPU_I32:
    return as(int32_t(), int32_t());
  case SGPU_F32:
    return as(float(), float());
  case SGPU_F64:
    return as(double(), double());
  case SGPU_COMPLEX_F32:
    return as(std::complex<float>(), std::complex<float>());
  case SGPU_COMPLEX_F64:
    return as(std::complex<double>(), std::complex<double>());
  default:
    fail(SGPU_UNSUPPORTED, "the host cannot multiply ", nameOf(input));
  }
}

} // namespace sgpu::host
