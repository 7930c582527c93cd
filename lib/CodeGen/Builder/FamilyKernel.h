//===- FamilyKernel.h - A generator as a Family -----------------*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/detail/kernels/Variant.h"
#include "sparse-gpu/CodeGen/Family.h"
#include "sparse-gpu/CodeGen/KernelBuilder.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::sparse_gpu {

/// The members of a family's Arguments, as a kernel sees them.
struct Parameters {
  /// An address points to bytes.
  using Address = Pointer;
  struct Int : Val {};
  struct Long : Val {};
  struct Number : Val {};
  /// The address of a tensor map.
  struct Map : Val {};
};
template <typename Header>
using ArgumentsOf = typename Header::template Arguments<Parameters>;

/// The base of a generator. `Header` is the struct that the family shares with
/// the runtime, and `Base` the KernelBuilder that the op's families share, with
/// their `Spec`, `getSymbol`, and `begin`, which takes up the arguments.
template <typename Header, typename Base>
class FamilyKernel : public Header, public Base {
public:
  FamilyKernel(Location loc, StringRef symbol, const typename Base::Spec &spec,
               const typename Header::Shape &shape)
      : Base(loc, symbol, spec, shape), shape(shape) {
    sgpu::forEachParameter(in, [this](auto &it) { this->declare(it); });
    Base::template begin<Header>(in);
  }

protected:
  const typename Header::Shape &shape;
  ArgumentsOf<Header> in;

private:
  using P = Parameters;
  void declare(P::Address &it) { it = this->pointerParameter(); }
  void declare(P::Int &it) { it = {this->parameter(this->i32Type())}; }
  void declare(P::Long &it) { it = {this->parameter(this->i64Type())}; }
  void declare(P::Map &it) { it = {this->tensorMapParameter()}; }
  void declare(P::Number &it) { it = {this->parameter(this->number)}; }
};

/// The Family of a FamilyKernel with `emit()` and a static `getShapes(spec)`.
template <typename Kernel>
constexpr Family<typename Kernel::Spec> familyOf() noexcept {
  using Shape = typename Kernel::Shape;
  using Words = std::array<int32_t, sizeof(Shape) / sizeof(int32_t)>;
  auto getVariants = [](const typename Kernel::Spec &spec) {
    std::vector<Variant> variants;
    for (const Shape &shape : Kernel::getShapes(spec)) {
      std::string symbol = Kernel::getSymbol(spec, shape, shape.name());
      auto generate = [&spec, shape, symbol](Location loc) {
        Kernel kernel(loc, symbol, spec, shape);
        kernel.emit();
        return kernel.finish();
      };
      variants.push_back({Kernel::id,
                          llvm::to_vector(llvm::bit_cast<Words>(shape)),
                          shape.name(), symbol, generate});
    }
    return variants;
  };
  return {Kernel::id, Words().size(), getVariants};
}

/// In an op's list, this names the Family that a generator's file defines.
#define SGPU_FAMILY(Spec, name)                                                \
  [] {                                                                         \
    extern const Family<Spec> name;                                            \
    return name;                                                               \
  }()

} // namespace mlir::sparse_gpu
