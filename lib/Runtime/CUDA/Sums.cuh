//===- Sums.cuh - Long sums that keep their bits ----------------*- C++ -*-===//

#pragma once

#include "CudaDevice.h"

#include <cuda/std/complex>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sgpu::gpu {

template <typename T>
using Complex = ::cuda::std::complex<T>;

/// The device's 16-bit types, as `Elements` takes them.
struct Halves {
  using F16 = __half;
  using BF16 = __nv_bfloat16;
};

/// What `a + b` loses when it is rounded to `sum`.
inline __device__ double roundingOf(double a, double b, double sum) {
  double shareOfB = sum - a;
  return (a - (sum - shareOfB)) + (b - shareOfB);
}

/// A sum of any number of terms, which is rounded to T only once.
template <typename T>
struct Total;

template <>
struct Total<float> {
  __device__ void add(float term) { high += term; }
  __device__ void addAtomically(float term) { atomicAdd(&high, term); }
  __device__ float get() const { return static_cast<float>(high); }
  double high;
};

template <>
struct Total<double> {
  __device__ void add(double term) {
    double sum = high + term;
    low += roundingOf(high, term, sum);
    high = sum;
  }
  __device__ void addAtomically(double term) {
    double before = atomicAdd(&high, term);
    atomicAdd(&low, roundingOf(before, term, before + term));
  }
  /// An infinite term leaves NaN in `low`.
  __device__ double get() const { return isfinite(high) ? high + low : high; }
  double high, low;
};

template <typename T>
struct Total<Complex<T>> {
  __device__ void add(Complex<T> term) {
    real.add(term.real());
    imaginary.add(term.imag());
  }
  __device__ Complex<T> get() const { return {real.get(), imaginary.get()}; }
  Total<T> real, imaginary;
};

/// Integers wrap round, which only unsigned ones may.
template <>
struct Total<uint32_t> {
  __device__ void add(uint32_t term) { high += term; }
  __device__ uint32_t get() const { return high; }
  uint32_t high;
};

template <typename T>
__device__ T multiplyAdd(T a, T b, T sum) {
  return a * b + sum;
}
/// Without the checks for infinities that `*` makes.
template <typename T>
__device__ Complex<T> multiplyAdd(Complex<T> a, Complex<T> b, Complex<T> sum) {
  return {a.real() * b.real() + (sum.real() - a.imag() * b.imag()),
          a.real() * b.imag() + (sum.imag() + a.imag() * b.real())};
}

template <typename T>
__device__ T conjugateIf(bool, T number) {
  return number;
}
template <typename T>
__device__ Complex<T> conjugateIf(bool wanted, Complex<T> number) {
  return wanted ? conj(number) : number;
}

/// The sum over the lanes that differ in the bits from `first` up to `end`.
template <typename T>
__device__ T sumLanes(T sum, int first, int end) {
  for (int distance = first; distance < end; distance *= 2)
    sum += __shfl_xor_sync(~0U, sum, distance);
  return sum;
}
template <typename T>
__device__ Complex<T> sumLanes(Complex<T> sum, int first, int end) {
  return {sumLanes(sum.real(), first, end), sumLanes(sum.imag(), first, end)};
}

/// Adds up `step(i, sum)` for every `stride`th i from `begin`, below `end`.
template <typename T, typename Step>
__device__ void addTerms(Total<T> &total, int64_t begin, int64_t end,
                         int stride, Step step) {
  // Short chains keep most of the additions in T.
  constexpr int64_t chain = 64;
  while (begin < end) {
    T sum = T(0);
    int64_t stop = min(end, begin + chain * stride);
#pragma unroll 4
    for (; begin < stop; begin += stride)
      sum = step(begin, sum);
    total.add(sum);
  }
}

/// The type of the sums behind a result.
template <typename Out>
using SumOf = std::conditional_t<sizeof(Out) == 2, float, Out>;

/// Where a product's sums go: alpha * sum + beta * old.
template <typename Out>
struct Result {
  using Sum = SumOf<Out>;

  Result(const Dense &out, const Scalar &alpha, const Scalar &beta)
      : values(static_cast<Out *>(out.values)), rowStride(out.rowStride()),
        colStride(out.colStride()), alpha(alpha.as<Sum>()),
        beta(beta.as<Sum>()) {}

  __device__ Out &at(int64_t row, int64_t col) const {
    return values[row * rowStride + col * colStride];
  }
  __device__ bool readsOld() const { return beta != Sum(0); }
  __device__ Out finish(Sum sum, const Out &old) const {
    if (alpha != Sum(1))
      sum = multiplyAdd(alpha, sum, Sum(0));
    if (readsOld())
      sum = multiplyAdd(beta, static_cast<Sum>(old), sum);
    return static_cast<Out>(sum);
  }
  __device__ void store(int64_t row, int64_t col, Sum sum) const {
    at(row, col) = finish(sum, at(row, col));
  }

  Out *values;
  int64_t rowStride, colStride;
  Sum alpha, beta;
};

/// Calls `f` with a value of the C++ type of a product's result.
template <typename F>
void withResultType(SgpuType type, F f) {
  switch (type) {
  case SGPU_F16:
    return f(__half());
  case SGPU_BF16:
    return f(__nv_bfloat16());
  case SGPU_F32:
    return f(float());
  case SGPU_F64:
    return f(double());
  case SGPU_COMPLEX_F32:
    return f(Complex<float>());
  case SGPU_COMPLEX_F64:
    return f(Complex<double>());
  case SGPU_I32:
    return f(uint32_t());
  default:
    fail(SGPU_UNSUPPORTED, "no product gives ", nameOf(type));
  }
}

} // namespace sgpu::gpu
