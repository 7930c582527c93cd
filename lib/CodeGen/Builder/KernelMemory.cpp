//===- KernelMemory.cpp - Predicated accesses, in inline PTX --------------===//
//
// Written as branches, these would let LLVM merge and reorder the conditions,
// which keeps loads from being in flight together.
//
//===----------------------------------------------------------------------===//

#include "Assembly.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
/// How elements travel: in registers of 32 or 64 bits, or in one of 16.
struct Transfer {
  Transfer(Pointer pointer, size_t count, Access access) {
    size_t size = getByteSize(pointer.element), bytes = size * count;
    size_t wordBytes = std::min(std::clamp<size_t>(size, 4, 8), bytes);
    words = bytes / wordBytes;
    perWord = std::max<size_t>(wordBytes / size, 1);
    word = IntegerType::get(pointer.element.getContext(),
                            8 * std::max<size_t>(wordBytes, 2));
    auto type = dyn_cast<LLVM::LLVMPointerType>(pointer.address.type());
    // In the order of Access.
    constexpr std::array hints = {".nc", "", ".cs", ".cg"};
    suffix = type && type.getAddressSpace() == globalSpace
                 ? std::string(".global") + hints[static_cast<size_t>(access)]
                 : ".shared";
    if (words > 1)
      suffix += ".v" + std::to_string(words);
    suffix += ".b" + std::to_string(8 * wordBytes);
  }

  size_t perWord, words;
  IntegerType word;
  std::string suffix;
};
} // namespace

SmallVector<Val> KernelBuilder::loadIf(Val condition, Pointer from,
                                       size_t count, Access access) {
  if (hasAwaited && access == Access::ReadOnly)
    access = Access::Plain;
  Transfer transfer(from, count, access);
  Assembly assembly(*this, SmallVector<Type>(transfer.words, transfer.word));
  assembly.write("{1}ld{2} {0}, [{3}];", Guard{condition}, transfer.suffix,
                 from);
  for (size_t i = 0; !condition.known().value_or(0) && i < transfer.words; ++i)
    assembly.tie(i, constant(transfer.word, 0));

  SmallVector<Val> words = assembly.emit(), elements;
  if (words.size() > count)
    return {makeVector(words).bitcast(from.element)};
  for (Val word : words) {
    if (transfer.perWord == 1) {
      elements.push_back(getByteSize(from.element) == 1
                             ? word.to(from.element)
                             : word.bitcast(from.element));
      continue;
    }
    int perWord = static_cast<int>(transfer.perWord);
    Val several = word.bitcast(VectorType::get({perWord}, from.element));
    for (int i = 0; i < perWord; ++i)
      elements.push_back(several[i]);
  }
  return elements;
}

void KernelBuilder::storeIf(Val condition, Pointer to, ArrayRef<Val> elements,
                            Access access) {
  Transfer transfer(to, elements.size(), access);
  SmallVector<Val> words;
  if (transfer.words > elements.size()) {
    Val halves = elements[0].bitcast(VectorType::get({2}, transfer.word));
    words = {halves[0], halves[1]};
  }
  for (size_t i = 0; words.size() < transfer.words; i += transfer.perWord) {
    Val word = transfer.perWord == 1
                   ? elements[i]
                   : makeVector(elements.slice(i, transfer.perWord));
    words.push_back(getByteSize(word.type()) == 1
                        ? word.to(transfer.word)
                        : word.bitcast(transfer.word));
  }
  Assembly(*this)
      .write("{2}st{3} [{4}], {1};", words, Guard{condition}, transfer.suffix,
             to)
      .emit();
}

// LLVM has this instruction only from sm_90 on.
void KernelBuilder::prefetch(Pointer line, int level) {
  Assembly(*this).write("prefetch.global.L{1} [{2}];", level, line).emit();
}

Val KernelBuilder::incrementIf(Val condition, Pointer counter, Val limit) {
  Assembly assembly(*this, i32Type());
  assembly.write("{1}atom.acq_rel.gpu.global.inc.u32 {0}, [{2}], {3};",
                 Guard{condition}, counter, limit);
  return assembly.tie(0, i32(0)).emit()[0];
}

void KernelBuilder::multiplyAddIf(Val condition, Val a, ArrayRef<Val> b,
                                  ArrayRef<Var> sums) {
  Assembly assembly(*this, sums, /*reads=*/false);
  std::string guard = assembly.name(Guard{condition});
  std::string factor = assembly.name(a);
  for (size_t i = 0; i < sums.size(); ++i)
    assembly
        .write("{1}fma.rn.{2} ${3}, {4}, {5}, ${3};\n", guard, a.type(), i,
               factor, b[i])
        .tie(i, sums[i]);
  assembly.emit();
}
