//===- MaskLoops.cpp - Masked attention on the host -----------------------===//

#include "CodeGen/Builder/HostLoops.h"
#include "RowPasses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
class Loops final : RowLanes {
public:
  Loops(Emitter &e, Value words, const MaskSpec &spec)
      : e(e), spec(spec), words{e.wrap(words), e.i64Type()}, pass(next()) {
    number = e.builder.getF64Type();
    leads = e.always();
    sgpu::forEachParameter(in, [this](auto &it) { this->take(it); });
  }

  void emit() {
    for (masks::Pass it : listPasses(spec))
      e.when(equal(pass, static_cast<int>(it)), [&] { emitPass(it); });
    e.create<func::ReturnOp>();
  }

private:
  Val next() { return e.load(words + taken++); }
  void take(Parameters::Address &it) {
    it = {e.fold<LLVM::IntToPtrOp>(words.address.type(), next().value),
          e.builder.getI8Type()};
  }
  void take(Parameters::Int &it) { it = {next().to(e.i32Type())}; }
  void take(Parameters::Long &it) { it = {next()}; }

  void emitPass(masks::Pass it) {
    bool ownsKeys = masks::ownsKeys(it);
    e.loop(0, in.batch, 1, [&](Val member) {
      e.loop(0, ownsKeys ? in.keyHeads : in.heads, 1, [&](Val head) {
        e.loop(0, ownsKeys ? in.cols : in.rows, 1, [&](Val row) {
          emitRowPass(e, *this, spec, in, it, member, head, row);
        });
      });
    });
  }

  Pointer find(Pointer row, Val stride, size_t column) {
    return (row.as(e.builder.getI8Type()) + stride * column).as(row.element);
  }
  Vals load(Val condition, Pointer row, Val stride, int length) override {
    std::vector<Var> elements = e.variables(length, e.real(number, 0));
    e.when(condition, [&] {
      for (auto [at, element] : llvm::enumerate(elements))
        element.set(convert(e.load(find(row, stride, at)), number));
    });
    return read(elements);
  }
  void store(Val condition, Pointer row, Val stride, int,
             ArrayRef<Val> elements) override {
    e.when(condition, [&] {
      for (auto [at, element] : llvm::enumerate(elements))
        e.store(find(row, stride, at), convert(element, row.element));
    });
  }
  Val addUp(Val own) override { return own; }
  Val largest(Val own) override { return own; }
  void synchronize() override {}

  Emitter &e;
  const MaskSpec &spec;
  Pointer words;
  int taken = 0;
  Val pass;
  MaskArguments in;
};
} // namespace

func::FuncOp sparse_gpu::generateMaskLoops(Location loc, const MaskSpec &spec) {
  func::FuncOp function = declareHostLoops(loc, "masked");
  Emitter emitter(OpBuilder::atBlockEnd(function.addEntryBlock()), loc);
  Loops(emitter, function.getArgument(0), spec).emit();
  Emitter::schedule(function);
  return function;
}
