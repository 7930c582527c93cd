//===- EntryArrays.cpp - Sparse tensors that cross as arrays --------------===//

#include "EntryArrays.h"

#include "Conversion/FromLinalg/Encodings.h"
#include "Conversion/ToLoops/SparseArrays.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using namespace mlir::sparse_tensor;
using Predicate = arith::CmpIPredicate;

/// `lowered` is the first of the types that `written` has become.
static bool isArrays(Type written, Type lowered) {
  return isEncoded(written) && !isa<SpMatType>(lowered) &&
         !getTwoFourDimension(written);
}

static SmallVector<unsigned> getDynamicDims(Type tensor) {
  auto type = cast<ShapedType>(tensor);
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(type.getRank()),
      [&](unsigned dim) { return type.isDynamicDim(dim); });
}

/// `arrays` are the tensor's, in the bufferized function.
static const char *findFault(Type tensor, TypeRange arrays) {
  SparseTensorEncodingAttr encoding = getSparseTensorEncoding(tensor);
  if (encoding.isSlice())
    return "it is a slice";
  if (llvm::any_of(encoding.getLvlTypes(), isNOutOfMLT))
    return "the only structured level that can cross is 2:4";
  if (!getLevelAxes(tensor))
    return "each level must be a dimension, or a part of its blocks";
  if (cast<ShapedType>(arrays[0]).getRank() > 1)
    return "the program reads the arrays of a batch level";
  return nullptr;
}

static Value number(ImplicitLocOpBuilder &builder, int64_t it) {
  return arith::ConstantIndexOp::create(builder, it);
}

/// Has the call fail unless each array is as long as the levels above it say.
static void requireLengths(ImplicitLocOpBuilder &builder,
                           const EntryValue &value, ValueRange arrays,
                           ValueRange sizes, const Twine &name) {
  SparseTensorEncodingAttr encoding = getSparseTensorEncoding(value.written);
  size_t next = 0;
  auto require = [&](Predicate predicate, Value wanted) {
    requireThat(builder, memref::DimOp::create(builder, arrays[next], 0),
                predicate, wanted,
                name + " has {0} elements in " + value.parts[next] +
                    ", but needs {1}");
    ++next;
  };
  auto times = [&](Value a, Value b) {
    return builder.createOrFold<arith::MulIOp>(a, b);
  };
  Value count = number(builder, 1);
  SparseTensorType type(cast<RankedTensorType>(value.written));
  Level shared = type.getAoSCOOStart();
  for (auto [level, format] : llvm::enumerate(encoding.getLvlTypes())) {
    if (isLooseCompressedLT(format))
      require(Predicate::uge, times(count, number(builder, 2)));
    else if (isCompressedLT(format))
      require(Predicate::eq,
              builder.createOrFold<arith::AddIOp>(count, number(builder, 1)));

    Value each = number(builder, level == shared ? sizes.size() - level : 1);
    if (isWithPosLT(format))
      count = builder.createOrFold<arith::DivUIOp>(
          memref::DimOp::create(builder, arrays[next], 0), each);
    if (!isWithCrdLT(format))
      count = times(count, sizes[level]);
    else if (level <= shared)
      require(Predicate::eq, times(count, each));
  }
  require(Predicate::eq, count);
}

/// Replaces the sizes of an argument's levels with those of its dynamic
/// dimensions.
static void takeSizes(Block &body, const EntryValue &value, const Twine &name) {
  auto type = cast<ShapedType>(value.written);
  unsigned end = value.first + SparseLayout(type).arrays.size(), next = end;
  Location loc = body.getArgument(value.first).getLoc();
  auto builder = ImplicitLocOpBuilder::atBlockBegin(loc, &body);
  auto dims = llvm::map_to_vector(type.getShape(), [&](int64_t size) -> Value {
    if (ShapedType::isStatic(size))
      return number(builder, size);
    Value given = body.insertArgument(next++, builder.getIndexType(), loc);
    requireThat(builder, given, Predicate::sge, number(builder, 0),
                name + " has the negative size {0}");
    return given;
  });

  SmallVector<Value> sizes;
  SmallVector<LevelAxis> axes = *getLevelAxes(type);
  for (LevelAxis axis : axes) {
    Value size = dims[axis.dim], block = number(builder, axis.block);
    if (axis.isWithin)
      RequireOp::create(
          builder,
          arith::CmpIOp::create(builder, Predicate::eq,
                                arith::RemUIOp::create(builder, size, block),
                                number(builder, 0)),
          (name +
           " has a size of {0}, which does not divide into blocks of {1}")
              .str(),
          ValueRange{size, block});
    sizes.push_back(axis.isWithin
                        ? block
                        : builder.createOrFold<arith::DivUIOp>(size, block));
    body.getArgument(next).replaceAllUsesWith(sizes.back());
    body.eraseArgument(next);
  }
  requireLengths(builder, value,
                 body.getArguments().slice(value.first, end - value.first),
                 sizes, name);
}

/// The same for a result.
static void giveSizes(func::ReturnOp exit, const EntryValue &value) {
  SmallVector<LevelAxis> axes = *getLevelAxes(value.written);
  MutableOperandRange levels = exit.getOperandsMutable().slice(
      value.first + SparseLayout(value.written).arrays.size(), axes.size());
  ImplicitLocOpBuilder builder(exit.getLoc(), exit);
  SmallVector<Value> sizes;
  for (unsigned dim : getDynamicDims(value.written))
    for (auto [level, axis] : llvm::enumerate(axes))
      if (axis.dim == dim && !axis.isWithin)
        sizes.push_back(builder.createOrFold<arith::MulIOp>(
            levels[level].get(), number(builder, axis.block)));
  levels.assign(sizes);
}

static EntryValue match(Type written, unsigned first, TypeRange lowered) {
  EntryValue value = {written, first, {}};
  if (!isArrays(written, lowered[first]))
    return value;
  for (auto [kind, level] : SparseLayout(written).lengths)
    value.parts.push_back(!level ? "values"
                                 : (kind == StorageSpecifierKind::PosMemSize
                                        ? "positions"
                                        : "coordinates") +
                                       std::to_string(*level));
  for (unsigned dim : getDynamicDims(written))
    value.parts.push_back("size" + std::to_string(dim));
  return value;
}

LogicalResult sparse_gpu::passArrays(func::FuncOp function,
                                     FunctionType written) {
  SmallVector<func::ReturnOp> exits(function.getOps<func::ReturnOp>());
  for (bool isResult : {false, true}) {
    auto types = llvm::to_vector(isResult ? function.getResultTypes()
                                          : function.getArgumentTypes());
    unsigned next = 0;
    for (auto [position, type] : llvm::enumerate(
             isResult ? written.getResults() : written.getInputs())) {
      EntryValue value = match(type, next, types);
      next = value.end();
      if (value.parts.empty())
        continue;
      if (const char *fault =
              findFault(type, ArrayRef(types).slice(value.first)))
        return emitError(function.getLoc())
               << "an entry function cannot " << (isResult ? "return" : "take")
               << " " << type << ": " << fault
               << "; convert it inside the function";
      if (!isResult)
        takeSizes(function.front(), value, "argument " + Twine(position));
      else
        for (func::ReturnOp exit : exits)
          giveSizes(exit, value);
      // A tensor has at least as many levels as dimensions.
      types.erase(types.begin() + next,
                  types.begin() + value.first + getPartTypes(type).size());
      // These would now belong to other values, and bufferization is over.
      function.removeArgAttrsAttr();
      function.removeResAttrsAttr();
    }
    FunctionType old = function.getFunctionType();
    function.setType(isResult ? old.clone(old.getInputs(), types)
                              : old.clone(types, old.getResults()));
  }
  return success();
}

SmallVector<EntryValue> sparse_gpu::groupValues(TypeRange written,
                                                TypeRange lowered) {
  SmallVector<EntryValue> values;
  for (Type type : written)
    values.push_back(
        match(type, values.empty() ? 0 : values.back().end(), lowered));
  return values;
}

llvm::json::Array sparse_gpu::describeLevels(Type tensor) {
  SparseTensorType type(cast<RankedTensorType>(tensor));
  SmallVector<LevelAxis> axes = *getLevelAxes(tensor);
  llvm::json::Array levels;
  for (auto [level, format, axis] : llvm::enumerate(type.getLvlTypes(), axes))
    levels.push_back(llvm::json::Object{
        {"format",
         isBatchLT(format) ? "dense" : toFormatString(format.getLvlFmt())},
        {"dim", axis.dim},
        {"block", axis.block},
        {"within", axis.isWithin},
        {"unique", isUniqueLT(format)},
        {"ordered", isOrderedLT(format)},
        {"interleaved", level > type.getAoSCOOStart()}});
  return levels;
}
