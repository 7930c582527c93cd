//===- ProductLoops.cpp - A fused product on the host ---------------------===//

#include "CodeGen/Builder/HostLoops.h"
#include "CodeGen/Csr/ProductArithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The function's argument, of which only the places of the members count.
static constexpr sgpu::HostArguments in{};

namespace {
class Loops : public Emitter {
public:
  Loops(func::FuncOp function, const ProductSpec &spec)
      : Emitter(OpBuilder::atBlockEnd(function.addEntryBlock()),
                function.getLoc()),
        spec(spec), arguments(wrap(function.getArgument(0))),
        // As the host's other products, these add up in double.
        arithmetic{*this, spec,
                   spec.input.isInteger() ? spec.input : builder.getF64Type()} {
  }

  void emit() {
    Type scalar = getComputeType(spec.output);
    context.alpha = load(array(in.alpha, scalar));
    context.beta = load(array(in.beta, scalar));
    SmallVector<Val> words;
    for (size_t i = 0; spec.epilogue && i < spec.epilogue->countWords(); ++i)
      words.push_back(load(array(in.words, i64Type()) + i));
    context.words = words;
    loop(0, number(in.rows), 1, [&](Val row) {
      Val begin = index(in.offsets, row);
      Val end = index(in.offsets, row + 1);
      context.row = row;
      context.length = end - begin;
      spec.sparseResult ? sample(row, begin, end) : multiply(row, begin, end);
    });
    create<func::ReturnOp>();
  }

private:
  /// Loads a member of `in`.
  template <typename T>
  Val number(const T &member) {
    auto offset = reinterpret_cast<const char *>(&member) -
                  reinterpret_cast<const char *>(&in);
    return load(Pointer{arguments, i64Type()} + offset / sizeof(int64_t));
  }
  template <typename T>
  Pointer array(T *const &member, Type element) {
    return {fold<LLVM::IntToPtrOp>(arguments.type(), number(member).value),
            element};
  }
  Val index(void *const &member, Val at) {
    return load(array(member, builder.getIntegerType(8 * spec.indexBytes)) + at)
        .to(i64Type());
  }
  Pointer at(const sgpu::HostArguments::Matrix &matrix, Type element, Val row,
             Val column) {
    Pointer values = array(matrix.values, element);
    Val down = number(matrix.rowStride);
    return values + (row * down + column * number(matrix.colStride));
  }

  void finish(Pointer place, Val column, Val sum) {
    context.column = column;
    context.old = valueIf(
        spec.showsOld() ? always() : notEqual(context.beta, 0),
        [&] { return load(place); }, constant(place.element, 0));
    store(place, arithmetic.finish(sum, context));
  }

  void multiply(Val row, Val begin, Val end) {
    loop(0, number(in.n), 1, [&](Val column) {
      Var sum = variable(arithmetic.identity());
      loop(begin, end, 1, [&](Val entry) {
        Val a = load(array(in.values, spec.input) + entry);
        Val b =
            load(at(in.first, spec.input, index(in.columns, entry), column));
        sum.set(arithmetic.accumulate(sum, a, b));
      });
      finish(at(in.second, spec.output, row, column), column, sum);
    });
  }

  void sample(Val row, Val begin, Val end) {
    loop(begin, end, 1, [&](Val entry) {
      Val column = index(in.columns, entry);
      Var sum = variable(arithmetic.identity());
      loop(0, number(in.n), 1, [&](Val k) {
        Val a = load(at(in.first, spec.input, row, k));
        Val b = load(at(in.second, spec.input, k, column));
        sum.set(arithmetic.accumulate(sum, a, b));
      });
      finish(array(in.values, spec.output) + entry, column, sum);
    });
  }

  const ProductSpec &spec;
  Val arguments;
  ProductArithmetic arithmetic;
  ProductArithmetic::Context context{};
};
} // namespace

func::FuncOp sparse_gpu::generateLoops(Location loc, const ProductSpec &spec) {
  func::FuncOp function = declareHostLoops(loc, sgpu::nameOf(spec.product));
  Loops(function, spec).emit();
  Emitter::schedule(function);
  return function;
}
