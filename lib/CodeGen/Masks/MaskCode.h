//===- MaskCode.h - What all code of masked attention shares ----*- C++ -*-===//

#pragma once

#include "CodeGen/Builder/FamilyKernel.h"
#include "CodeGen/Folds/Derivatives.h"
#include "CodeGen/Folds/Dropout.h"

#include "sparse-gpu-rt/detail/kernels/MaskKernels.h"
#include "sparse-gpu/CodeGen/Masks.h"

namespace mlir::sparse_gpu {

namespace masks = sgpu::masks;
using MaskArguments = masks::Arguments<Parameters>;
using Heads = masks::Heads<Parameters>;

inline SmallVector<masks::Pass> listPasses(const MaskSpec &spec) {
  if (spec.isGradient)
    return {masks::ForQueries, masks::ForBoth};
  return {masks::Forward};
}

/// One member of the batch and one head of Q, in one pass.
class MaskCode {
public:
  /// It computes in `number`.
  MaskCode(Emitter &e, const MaskSpec &spec, const MaskArguments &in,
           masks::Pass pass, Type number, Val member, Val head)
      : ownsKeys(masks::ownsKeys(pass)), member(member), head(head),
        keyHead(head / (in.heads / in.keyHeads)),
        owned(ownsKeys ? in.cols : in.rows),
        others(ownsKeys ? in.rows : in.cols),
        scale(in.scale.bitcast(e.builder.getF64Type()).to(number)), e(e),
        spec(spec), in(in), bias(e.real(number, 0)) {
    if (spec.hasBias)
      bias = e.load(find(in.bias, e.i32(0), e.builder.getF32Type())).to(number);
    if (spec.drops)
      dropout.emplace(e.load(in.seed.as(e.i64Type())),
                      in.dropout.bitcast(e.builder.getF64Type()), number);
  }

  /// The start of a row of an array that has the heads of Q, or of K.
  Pointer find(const Heads &array, Val row, Type element) const {
    bool hasKeyHeads = &array == &in.keys || &array == &in.values ||
                       &array == &in.keysGrad || &array == &in.valuesGrad;
    return (array.data + member.widen() * array.batch +
            (hasKeyHeads ? keyHead : head).widen() * array.head +
            row.widen() * array.row)
        .as(element);
  }
  /// The place of a query among the summaries.
  Val number(Val query) const {
    return (member.widen() * in.heads + head) * in.padded + query;
  }

  /// The list of steps of the band that holds an owned row.
  Pointer findSteps(Val own) const {
    return find(in.steps, own / masks::Step::band,
                VectorType::get({4}, e.i32Type()));
  }
  /// The kind, in a step, of the tile that holds an owned row.
  static Val kindOf(Val step, Val own) {
    return select(equal(own & masks::side, 0), step[1], step[2]);
  }

  /// The first of the others in an owned row's window, and the end of that.
  std::pair<Val, Val> getWindow(Val own) const {
    Val last = ownsKeys ? own - in.low : own + in.high;
    return {ownsKeys ? own - in.high : own + in.low, minimum(last + 1, others)};
  }
  /// That of a row on one side, or else of the last.
  Val loadId(Val row, bool isOwned) const {
    bool isKey = isOwned == ownsKeys;
    Val id = e.load(find(isKey ? in.keyIds : in.queryIds,
                         minimum(row, (isOwned ? owned : others) - 1),
                         isKey ? spec.keyId : spec.queryId));
    return spec.keyId == spec.queryId ? id : id.to(e.i64Type());
  }
  /// The half of a query's word in a bitmap that has the key's bit.
  Val loadBits(Val kind, Val query, Val key) const {
    return e.load(in.bitmaps.as(e.i32Type()) +
                  (kind - 1).widen() * (2 * masks::side) +
                  (query % masks::side * 2 + key / 32 % 2));
  }

  /// A score and its slope, from the scaled product of a query and a key.
  Dual score(Val sum, Val own, Val other) const {
    if (!spec.score)
      return {sum, {e.real(sum.type(), 1)}};
    return differentiate(e, *spec.score,
                         {sum, bias, ownsKeys ? other : own,
                          ownsKeys ? own : other, head, in.cols - in.rows});
  }
  /// The factor by which dropout multiplies a pair's weight, or null.
  Val getDropout(Val own, Val other) const {
    if (!dropout)
      return {};
    Val count = ((member.widen() * in.heads + head) * in.rows +
                 (ownsKeys ? other : own)) *
                    in.cols +
                (ownsKeys ? own : other);
    return select(dropout->keeps(count), dropout->boost, 0);
  }
  static Val drop(Val number, Val factor) {
    return factor ? number * factor : number;
  }

  bool ownsKeys;
  Val member, head, keyHead;
  /// The lengths of the two sides.
  Val owned, others;
  Val scale;

private:
  Emitter &e;
  const MaskSpec &spec;
  const MaskArguments &in;
  Val bias;
  std::optional<Dropout> dropout;
};

/// The base of all three families.
class MaskKernel : public KernelBuilder {
public:
  using Spec = MaskSpec;

  template <typename Shape>
  static std::string getSymbol(const Spec &spec, const Shape &shape,
                               StringRef name) {
    constexpr std::array passes = {"forward", "queries", "both", "keys",
                                   "values"};
    return llvm::formatv("masked_{0}_{1}_{2}", passes[shape.pass], name,
                         spec.key);
  }

protected:
  MaskKernel(Location loc, StringRef symbol, const Spec &spec, int threads,
             int minBlocks)
      : KernelBuilder(loc, symbol, threads, minBlocks), spec(spec) {}

  template <typename Header>
  void begin(const ArgumentsOf<Header> &) {}

  /// Whether the tiles of this pass have marked any row.
  Pointer findMarks(const MaskArguments &in) {
    return (in.steps.data + offsetof(masks::ListHead, hasMarks)).as(i32Type());
  }

  const Spec &spec;
};

} // namespace mlir::sparse_gpu
