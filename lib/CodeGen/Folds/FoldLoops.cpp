//===- FoldLoops.cpp - A fold on the host ---------------------------------===//

#include "CodeGen/Builder/HostLoops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "sparse-gpu-rt/detail/kernels/FoldRows.h"
#include "sparse-gpu/CodeGen/Folds.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using Arguments = sgpu::FoldRows::HostArguments;

namespace {
class Loops final : Team {
public:
  Loops(Emitter &emitter, Value arguments, const FoldSpec &spec)
      : Team(emitter, emitter.builder.getF64Type()), spec(spec),
        arguments{e.wrap(arguments), e.i64Type()} {}

  void emit() {
    Pointer all = toPointer(getMember(offsetof(Arguments, words)), e.i64Type());
    for (size_t i = 0; i < spec.countWords(); ++i)
      words.push_back(e.load(all + i));
    scalars = Vals(ArrayRef(words).take_back(spec.scalars.size()));
    hasRow = e.always();
    heads = getMember(offsetof(Arguments, heads));
    e.loop(0, getMember(offsetof(Arguments, rows)), 1, [&](Val own) {
      row = own;
      Val offsets = getMember(offsetof(Arguments, offsets));
      begin = loadIndex(offsets, row);
      end = loadIndex(offsets, row + 1);
      e.loop(0, heads, 1, [&](Val it) {
        head = it;
        spec.emit(*this);
      });
    });
    e.create<func::ReturnOp>();
  }

private:
  Val getMember(size_t offset) {
    return e.load(arguments + offset / sizeof(int64_t));
  }
  Pointer toPointer(Val address, Type element) {
    return {e.fold<LLVM::IntToPtrOp>(arguments.address.type(), address.value),
            element};
  }
  Val loadIndex(Val array, Val at) {
    Type index = e.builder.getIntegerType(8 * spec.indexBytes);
    return e.load(toPointer(array, index) + at).to(e.i64Type());
  }
  Pointer find(const FoldArray &array, Val node, int64_t element) {
    const Val *own = &words[array.number * FoldArray::wordCount];
    return toPointer(own[0] + node * own[1] + head * own[2] + own[3] * element,
                     array.getElement());
  }
  /// The host has no conversion between f64 and 16 bits.
  Val convert(Val value, Type type) {
    if (value.type() == type || type.isF32() || value.type().isF32())
      return value.to(type);
    return value.to(e.builder.getF32Type()).to(type);
  }

  Vals load(Val condition, const FoldArray &array, Val node) override {
    Type type = array.getElement().isInteger() ? array.getElement() : number;
    std::vector<Var> elements =
        e.variables(static_cast<int>(array.extent), e.constant(type, 0));
    e.when(condition, [&] {
      for (auto [at, element] : llvm::enumerate(elements))
        element.set(
            convert(e.load(find(array, node, static_cast<int64_t>(at))), type));
    });
    return read(elements);
  }
  void store(Val condition, const FoldArray &array, Val node,
             ArrayRef<Val> elements) override {
    e.when(condition, [&] {
      for (auto [at, element] : llvm::enumerate(elements))
        e.store(find(array, node, static_cast<int64_t>(at)),
                convert(element, array.getElement()));
    });
  }
  size_t countHeld(const FoldArray &array) override { return array.extent; }
  Val holds(const FoldArray &, size_t) override { return e.always(); }
  Val addUp(const FoldArray &, Val own) override { return own; }

  Entry loadEntry(Val exists, Val at) {
    Val columns = getMember(offsetof(Arguments, columns));
    Val positions = getMember(offsetof(Arguments, positions));
    Val column = e.valueIf(
        exists, [&] { return loadIndex(columns, at); },
        e.constant(at.type(), 0));
    return {exists, column,
            e.valueIf(
                exists & notEqual(positions, 0),
                [&] { return loadIndex(positions, at); }, at)};
  }
  Entry getFirstEntry() override { return loadEntry(begin < end, begin); }
  void forEachStep(function_ref<void(ArrayRef<Entry>)> step) override {
    e.loop(begin, end, 1, [&](Val at) { step(loadEntry(e.always(), at)); });
  }
  Val join(ArrayRef<Var>, Merge) override { return e.always(); }

  const FoldSpec &spec;
  Pointer arguments;
  Vals words;
  /// The row's entries.
  Val begin, end;
};
} // namespace

func::FuncOp sparse_gpu::generateFoldLoops(Location loc, const FoldSpec &spec) {
  func::FuncOp function = declareHostLoops(loc, spec.name);
  Emitter emitter(OpBuilder::atBlockEnd(function.addEntryBlock()), loc);
  Loops(emitter, function.getArgument(0), spec).emit();
  Emitter::schedule(function);
  return function;
}
