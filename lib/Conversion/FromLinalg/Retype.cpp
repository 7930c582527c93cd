//===- Retype.cpp - Descriptors in functions, loops and branches ----------===//
//
// An op that is left alone keeps its tensors. Where one meets a descriptor, the
// cast between them becomes a to_tensor or a from_tensor.
//
//===----------------------------------------------------------------------===//

#include "Encodings.h"

#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

using Cast = UnrealizedConversionCastOp;

static bool isBatch(Type type) {
  return cast<RankedTensorType>(type).getRank() == 3 &&
         !getTwoFourDimension(type);
}

ImportedTypes::ImportedTypes(Operation *root) {
  DenseSet<StringAttr> called;
  root->walk([&](func::CallOp call) {
    called.insert(call.getCalleeAttr().getAttr());
  });
  root->walk([&](func::FuncOp function) {
    if (!called.contains(function.getSymNameAttr()))
      for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                                function.getResultTypes()))
        takesBatches |= isEncoded(type) && isBatch(type);
  });
}

const std::optional<std::string> &ImportedTypes::findObstacle(Type type) {
  auto [entry, isNew] = obstacles.try_emplace(type);
  if (isNew)
    entry->second = sparse_gpu::findObstacle(type);
  if (!entry->second && isBatch(type) && !takesBatches)
    entry->second = "a batch of sparse matrices must come from the caller, "
                    "and take part only in products";
  return entry->second;
}

bool ImportedTypes::hasBatch(Operation *op) {
  auto isImported = [&](Type type) {
    return isEncoded(type) && isBatch(type) && !findObstacle(type);
  };
  return llvm::any_of(op->getOperandTypes(), isImported) ||
         llvm::any_of(op->getResultTypes(), isImported);
}

void ImportedTypes::leaveBatches() { takesBatches = false; }

Type ImportedTypes::convert(Type type) {
  if (!isEncoded(type) || findObstacle(type))
    return type;
  return convertEncoded(type, UnknownLoc::get(type.getContext()));
}

static void retype(Operation *op, ImportedTypes &types) {
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = types.convert(operand.get().getType());
        type != operand.get().getType())
      operand.set(Cast::create(builder, op->getLoc(), type, operand.get())
                      .getResult(0));
  auto receive = [&](ValueRange values) {
    for (Value value : values) {
      Type old = value.getType();
      value.setType(types.convert(old));
      if (value.getType() == old)
        continue;
      builder.setInsertionPointAfterValue(value);
      auto tensor = Cast::create(builder, value.getLoc(), old, value);
      value.replaceAllUsesExcept(tensor.getResult(0), tensor);
    }
  };
  receive(op->getResults());
  for (Region &region : op->getRegions())
    if (!region.empty())
      receive(region.getArguments());
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    auto convert = [&](ArrayRef<Type> all) {
      return llvm::map_to_vector(all,
                                 [&](Type it) { return types.convert(it); });
    };
    function.setType(
        builder.getFunctionType(convert(function.getArgumentTypes()),
                                convert(function.getResultTypes())));
  }
}

/// What really turns a cast's operand into its result.
static Value bridge(Cast cast) {
  Value source = cast.getOperand(0);
  Type type = cast.getType(0);
  bool fromTensor = isEncoded(source.getType());
  Type tensor = fromTensor ? source.getType() : type;
  DescriptorBuilder at(cast.getLoc(), OpBuilder(cast));
  // One conversion serves all who use a tensor.
  if (fromTensor)
    at.builder.setInsertionPointAfterValue(source);
  if (getTwoFourDimension(tensor))
    return sparse_tensor::ConvertOp::create(at.builder, type, source);
  if (fromTensor)
    return FromTensorOp::create(at.builder, type, source);
  at.requireWidths(cast.getResult(0));
  return ToTensorOp::create(at.builder, type, source);
}

void sparse_gpu::retype(Operation *root, ImportedTypes &types) {
  for (Operation *op : findCarriers(root))
    ::retype(op, types);
  reconcileUnrealizedCasts(findCasts(root));
  DenseMap<Value, Value> descriptors;
  for (Cast cast : findCasts(root)) {
    if (!cast->use_empty()) {
      Value source = cast.getOperand(0), known = descriptors.lookup(source);
      Value made = known ? known : bridge(cast);
      if (isEncoded(source.getType()))
        descriptors[source] = made;
      cast.getResult(0).replaceAllUsesWith(made);
    }
    cast.erase();
  }
}
