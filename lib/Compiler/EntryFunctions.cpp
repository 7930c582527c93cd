//===- EntryFunctions.cpp - Choosing and describing entry functions -------===//

#include "CompileSteps.h"
#include "EntryArrays.h"

#include "Analysis/SparseTensors.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
namespace json = llvm::json;

static std::string toText(Type type) { return llvm::formatv("{0}", type); }

static json::Value toJSON(int64_t size) {
  return ShapedType::isStatic(size) ? json::Value(size) : nullptr;
}

static json::Array toJSON(ArrayRef<int64_t> sizes) {
  return json::Array(
      llvm::map_to_vector(sizes, [](int64_t size) { return toJSON(size); }));
}

static bool isNumber(Type type) {
  return getRuntimeType(type) || type.isSignlessInteger(1) ||
         type.isSignlessInteger(16) ||
         isa<Float8E4M3FNType, Float8E5M2Type>(type);
}

static std::optional<json::Object> describeType(Type type, bool isResult) {
  json::Object result;
  Type element = getDescriptorElementType(type);
  result["shape"] = toJSON(getDescriptorShape(type));
  if (auto memref = dyn_cast<MemRefType>(type)) {
    if (!memref.isStrided() || memref.getMemorySpace())
      return std::nullopt;
    auto [strides, offset] = memref.getStridesAndOffset();
    element = memref.getElementType();
    result["kind"] = "dense";
    result["shape"] = toJSON(memref.getShape());
    if (!memref.getLayout().isIdentity())
      result["layout"] = json::Object{{"strides", toJSON(strides)},
                                      {"offset", toJSON(offset)}};
  } else if (auto sparse = dyn_cast<SpMatType>(type)) {
    result["kind"] = "sparse";
    result["index"] = toText(sparse.getIndexType());
    result["format"] = stringifyFormat(sparse.getFormat());
    result["block"] = toJSON(sparse.getBlockShape());
  } else if (isa<AnySpMatType, AnyDenseType>(type) && !isResult) {
    result["kind"] = isa<AnySpMatType>(type) ? "sparse" : "dense";
    result["descriptor"] = isa<AnyDenseType>(type);
    result["element"] = "any";
    return result;
  } else if (auto packed = dyn_cast<PackedType>(type)) {
    element = packed.getElementType();
    result["kind"] = "packed";
    result["shape"] = toJSON(packed.getShape());
    result["roles"] = json::Array{packed.getBatch(), packed.getContracting()};
    result["format"] = stringifyPacking(packed.getFormat());
    result["block"] = json::Array{packed.getBlock(), packed.getBlock()};
  } else if (isa<DnMatType, DnVecType>(type) && !isResult) {
    result["kind"] = "dense";
    result["descriptor"] = true;
  } else {
    result["kind"] = "scalar";
    element = type;
  }
  if (!isNumber(element))
    return std::nullopt;
  result["element"] = toText(element);
  return result;
}

/// `types` are all of the function's arguments, or all of its results.
static json::Object describeValue(const EntryValue &value, TypeRange types,
                                  bool isResult) {
  auto describe = [&](Type type, StringRef text) {
    json::Object result = *describeType(type, isResult);
    result["text"] = text.str();
    return result;
  };
  if (value.parts.empty())
    return describe(types[value.first], toText(value.written));
  json::Array parts;
  for (auto [name, type] :
       llvm::zip(value.parts, types.drop_front(value.first)))
    parts.push_back(describe(type, name));
  auto tensor = cast<ShapedType>(value.written);
  return json::Object{{"kind", "tensor"},
                      {"element", toText(tensor.getElementType())},
                      {"shape", toJSON(tensor.getShape())},
                      {"text", toText(tensor)},
                      {"levels", describeLevels(tensor)},
                      {"parts", std::move(parts)}};
}

/// The values that go with the metadata that an op reads, and their sparse
/// axis.
static std::pair<Value, int64_t> getStoredValues(Operation *reader) {
  if (auto pack = dyn_cast<PackOp>(reader))
    return {pack.getValues(),
            pack.getPacked().getType().getExtent().rank() - 1};
  if (auto decompress = dyn_cast<DecompressIntoOp>(reader))
    return {decompress.getValues(), decompress.getDimension()};
  auto dot = cast<DotIntoOp>(reader);
  return {dot.getSparsity().getIndex() == 0 ? dot.getLhs() : dot.getRhs(),
          dot.getSparsity().getDimension()};
}

/// Where a caller finds how much of this metadata is not padding.
static json::Object describeMetadata(Operation *reader, func::FuncOp function,
                                     ArrayRef<EntryValue> arguments,
                                     const BufferUses &uses) {
  auto [values, axis] = getStoredValues(reader);
  json::Object result{
      {"axis", axis},
      {"stored", toJSON(cast<ShapedType>(values.getType()).getDimSize(axis))}};
  auto holders = llvm::filter_to_vector(
      llvm::seq(arguments.size()), [&, values = values](size_t position) {
        return uses.mayAlias(function.getArgument(arguments[position].first),
                             values);
      });
  if (holders.size() == 1)
    result["values"] = holders[0];
  return result;
}

static func::FuncOp findEntry(ModuleOp module, StringRef name) {
  auto entry = module.lookupSymbol<func::FuncOp>(name);
  if (entry && !entry.isExternal())
    return entry;
  InFlightDiagnostic error = emitError(UnknownLoc::get(module.getContext()))
                             << "there is no function @" << name;
  StringRef separator = "; it has @";
  for (auto other : module.getOps<func::FuncOp>())
    if (!other.isExternal())
      error << std::exchange(separator, ", @") << other.getName();
  return nullptr;
}

FailureOr<SmallVector<func::FuncOp>>
sparse_gpu::chooseEntries(ModuleOp module, ArrayRef<std::string> names) {
  llvm::SetVector<func::FuncOp> entries;
  for (StringRef name : names) {
    func::FuncOp entry = findEntry(module, name);
    if (!entry)
      return failure();
    entries.insert(entry);
  }
  for (auto function : module.getOps<func::FuncOp>()) {
    if (names.empty() && function.isPublic())
      entries.insert(function);
    function.setPrivate();
  }
  if (entries.empty())
    return emitError(module.getLoc()) << "there is no public function";

  module.getContext()->loadDialect<SparseGPUDialect>();
  if (Operation *op = findOp(
          module, llvm::IsaPred<sparse_tensor::NewOp, sparse_tensor::OutOp>))
    return op->emitOpError() << "needs the library of mlir-runner; pass the "
                                "tensor as an argument or a result instead";
  SymbolTable symbols(module);
  for (func::FuncOp entry : entries) {
    if (!SymbolTable::symbolKnownUseEmpty(entry, module) &&
        failed(SymbolTable::replaceAllSymbolUses(
            entry, symbols.insert(entry.clone()), module)))
      return emitError(entry.getLoc()) << "cannot find this function's uses";
    entry.setPublic();
  }
  return llvm::to_vector(entries);
}

/// Whether there are calls, and the program stays small without them. Functions
/// that each call the next twice would double it with every one.
static bool isWorthInlining(ModuleOp module) {
  constexpr double allowance = 10'000, growth = 8;
  SymbolTableCollection symbols;
  const CallGraph calls(module);
  DenseMap<const CallGraphNode *, double> inlined;
  double before = 0, after = 0;
  bool hasCalls = false;
  for (const CallGraphNode *node : llvm::post_order(&calls)) {
    if (node->isExternal())
      continue;
    double size = 0;
    node->getCallableRegion()->walk([&](Operation *op) {
      ++before;
      ++size;
      if (auto call = dyn_cast<CallOpInterface>(op)) {
        hasCalls = true;
        size += inlined.lookup(calls.resolveCallable(call, symbols));
      }
    });
    after += inlined[node] = size;
  }
  return hasCalls && after <= allowance + growth * before;
}

OwningOpRef<ModuleOp> sparse_gpu::cloneInlined(ModuleOp module) {
  OwningOpRef<ModuleOp> flat = module.clone();
  if (!isWorthInlining(module))
    return flat;
  PassManager inliner(module.getContext());
  inliner.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  if (failed(inliner.run(*flat)))
    return nullptr;
  return flat;
}

LogicalResult sparse_gpu::checkEntryType(func::FuncOp function,
                                         FunctionType written) {
  if (function->hasAttr("llvm.bareptr"))
    return emitError(function.getLoc())
           << "an entry function cannot have llvm.bareptr";
  for (bool isResult : {false, true}) {
    TypeRange types =
        isResult ? function.getResultTypes() : function.getArgumentTypes();
    for (const EntryValue &value : groupValues(
             isResult ? written.getResults() : written.getInputs(), types))
      for (Type type : types.slice(value.first, value.count()))
        if (!describeType(type, isResult))
          return emitError(function.getLoc())
                 << "an entry function cannot "
                 << (isResult ? "return" : "take") << " " << value.written;
  }
  return success();
}

static bool isCScalar(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float32Type, Float64Type, LLVM::LLVMPointerType>(
             type) ||
         isa<SparseGPUDialect>(type.getDialect());
}

LogicalResult sparse_gpu::checkExternalTypes(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isExternal())
      continue;
    auto refuse = [&] {
      return emitError(function.getLoc())
             << "a function with no body is called as C, so it cannot ";
    };
    for (Type type : function.getArgumentTypes())
      if (!isCScalar(type) && !isa<BaseMemRefType>(type))
        return refuse() << "take " << type;
    ArrayRef<Type> results = function.getResultTypes();
    if (results.size() > 1 || !llvm::all_of(results, isCScalar))
      return refuse() << "return " << results;
  }
  return success();
}

FailureOr<std::string> sparse_gpu::describeSignature(func::FuncOp function,
                                                     FunctionType written) {
  if (failed(checkEntryType(function, written)))
    return failure();
  BufferUses uses(function->getParentOfType<ModuleOp>());
  SmallVector<Value> rebatched;
  function->getParentOp()->walk(
      [&](SetStridedBatchOp op) { rebatched.push_back(op.getDescriptor()); });
  json::Array parameters, results;
  TypeRange inputs = function.getArgumentTypes(),
            outputs = function.getResultTypes();
  SmallVector<EntryValue> arguments = groupValues(written.getInputs(), inputs);
  for (const EntryValue &given : arguments) {
    json::Object value = describeValue(given, inputs, /*isResult=*/false);
    BlockArgument argument = function.getArgument(given.first);
    bool isWritten =
        llvm::any_of(function.getArguments().slice(given.first, given.count()),
                     [&](Value part) { return uses.mayBeWritten(part); });
    value["written"] = isWritten;
    for (Value descriptor : rebatched)
      if (uses.mayAlias(descriptor, argument))
        value["rebatched"] = true;
    if (Operation *reader = uses.lookup(argument).asMetadata;
        reader && !isWritten)
      value["metadata"] = describeMetadata(reader, function, arguments, uses);
    parameters.push_back(std::move(value));
  }
  for (const EntryValue &value : groupValues(written.getResults(), outputs))
    results.push_back(describeValue(value, outputs, /*isResult=*/true));
  json::Value signature = json::Object{{"parameters", std::move(parameters)},
                                       {"results", std::move(results)}};
  return llvm::formatv("{0}", signature).str();
}
