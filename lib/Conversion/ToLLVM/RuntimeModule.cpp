//===- RuntimeModule.cpp - Calls of the runtime, and their data -----------===//

#include "RuntimeModule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "sparse-gpu-rt/Composing.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr StringLiteral fallibleAttrName = "sparse_gpu.fallible";

RuntimeModule::RuntimeModule(ModuleOp module, Device device, bool partial)
    : module(module), device(device), partial(partial),
      top(module.getContext()) {
  for (auto symbol : module.getOps<SymbolOpInterface>())
    names.insert(symbol.getNameAttr());
  for (auto binary : module.getOps<gpu::BinaryOp>())
    binaries[binary.getSymNameAttr()] = binary;
}

LLVM::CallOp RuntimeModule::call(OpBuilder &builder, Location loc,
                                 const RuntimeFunction &function,
                                 ValueRange arguments) {
  SmallVector<Type> types =
      llvm::map_to_vector(function.kinds, [&](int kind) -> Type {
        if (kind == RuntimeFunction::voidKind)
          return top.getType<LLVM::LLVMVoidType>();
        if (kind == RuntimeFunction::pointerKind)
          return pointer;
        return top.getIntegerType(kind);
      });
  auto type = LLVM::LLVMFunctionType::get(types[0], ArrayRef(types).slice(1));
  if (names.insert(top.getStringAttr(function.name)).second) {
    top.setInsertionPointToStart(module.getBody());
    LLVM::LLVMFuncOp::create(top, module.getLoc(), function.name, type);
  }
  return LLVM::CallOp::create(builder, loc, type, function.name, arguments);
}

Value RuntimeModule::getContext(OpBuilder &builder, Location loc) {
  Value kind = LLVM::ConstantOp::create(builder, loc, builder.getI32Type(),
                                        static_cast<int64_t>(device));
  return call(builder, loc, SGPU_FUNCTION(sgpuCurrentContext), kind)
      .getResult();
}

StringAttr RuntimeModule::getFreshName(StringRef stem) {
  StringAttr name;
  do
    name = top.getStringAttr("sparse_gpu." + stem + "." + Twine(nextSuffix++));
  while (!names.insert(name).second);
  return name;
}

LLVM::GlobalOp RuntimeModule::addGlobal(StringRef stem, Type type,
                                        bool constant, Attribute value) {
  top.setInsertionPointToStart(module.getBody());
  // The alignment is what a cubin needs.
  return LLVM::GlobalOp::create(top, module.getLoc(), type, constant,
                                LLVM::Linkage::Private, getFreshName(stem),
                                value, /*alignment=*/8);
}

StringAttr RuntimeModule::getString(StringRef bytes) {
  StringAttr value = top.getStringAttr(bytes.str() + '\0');
  StringAttr &name = constants[value];
  if (!name)
    name = addGlobal("text",
                     LLVM::LLVMArrayType::get(top.getI8Type(), value.size()),
                     /*constant=*/true, value)
               .getSymNameAttr();
  return name;
}

StringAttr RuntimeModule::getStruct(ArrayRef<Field> fields) {
  SmallVector<Attribute> members;
  SmallVector<Type> types;
  for (const Field &field : fields) {
    if (const auto *symbol = std::get_if<StringAttr>(&field)) {
      members.push_back(*symbol ? Attribute(*symbol) : top.getUnitAttr());
      types.push_back(pointer);
      continue;
    }
    IntegerAttr number = std::holds_alternative<int32_t>(field)
                             ? top.getI32IntegerAttr(std::get<int32_t>(field))
                             : top.getI64IntegerAttr(std::get<int64_t>(field));
    members.push_back(number);
    types.push_back(number.getType());
  }
  StringAttr &name = constants[top.getArrayAttr(members)];
  if (name)
    return name;

  Location loc = module.getLoc();
  auto type = LLVM::LLVMStructType::getLiteral(top.getContext(), types);
  LLVM::GlobalOp global = addGlobal("data", type, /*constant=*/true, {});
  top.createBlock(&global.getInitializerRegion());
  Value whole = LLVM::ZeroOp::create(top, loc, type);
  for (auto [position, member] : llvm::enumerate(members)) {
    Value value;
    if (auto symbol = dyn_cast<StringAttr>(member))
      value = LLVM::AddressOfOp::create(top, loc, pointer, symbol);
    else if (auto number = dyn_cast<IntegerAttr>(member))
      value = LLVM::ConstantOp::create(top, loc, number);
    if (value)
      whole = LLVM::InsertValueOp::create(
          top, loc, whole, value,
          ArrayRef<int64_t>{static_cast<int64_t>(position)});
  }
  LLVM::ReturnOp::create(top, loc, whole);
  return name = global.getSymNameAttr();
}

StringAttr RuntimeModule::getResidentSlot(SymbolRefAttr symbol) {
  StringAttr &name = slots[symbol];
  if (!name)
    name = addGlobal("resident", top.getI64Type(), /*constant=*/false,
                     top.getI64IntegerAttr(0))
               .getSymNameAttr();
  return name;
}

/// The one that `#gpu.select_object` names, by default the first; or null.
static gpu::ObjectAttr getSelectedObject(gpu::BinaryOp binary) {
  auto selection = dyn_cast_if_present<gpu::SelectObjectAttr>(
      binary.getOffloadingHandlerAttr());
  Attribute wanted = selection ? selection.getTarget() : Attribute();
  auto position = dyn_cast_if_present<IntegerAttr>(wanted);
  for (auto [at, object] :
       llvm::enumerate(binary.getObjects().getAsRange<gpu::ObjectAttr>()))
    if (!wanted || wanted == object.getTarget() ||
        (position && position.getValue() == at))
      return object;
  return nullptr;
}

FailureOr<SmallVector<RuntimeModule::Field>>
RuntimeModule::getKernel(Operation *user, SymbolRefAttr kernel) {
  auto binary = cast_if_present<gpu::BinaryOp>(
      binaries.lookup(kernel.getRootReference()));
  if (!binary)
    return user->emitOpError()
           << "needs " << kernel
           << " in a gpu.binary; run --gpu-module-to-binary";
  if (gpu::ObjectAttr object = getSelectedObject(binary);
      !object || !isa<NVVM::NVVMTargetAttr>(object.getTarget()))
    return user->emitOpError() << "needs the gpu.binary of " << kernel
                               << " to select an object with an #nvvm.target";

  copied.insert(binary);
  return SmallVector<Field>{getString(kernel.getLeafReference()),
                            getString(getImage(kernel)),
                            getResidentSlot(kernel)};
}

StringRef RuntimeModule::getImage(SymbolRefAttr kernel) const {
  auto binary = cast<gpu::BinaryOp>(binaries.lookup(kernel.getRootReference()));
  return getSelectedObject(binary).getObject();
}

void RuntimeModule::markFallible(LLVM::CallOp call) {
  call->setAttr(fallibleAttrName, UnitAttr::get(call.getContext()));
}

static std::string describe(Location loc) {
  auto position = loc->findInstanceOf<FileLineColLoc>();
  if (!position)
    return "<unknown location>";
  return llvm::formatv("{0}:{1}:{2}", position.getFilename().getValue(),
                       position.getLine(), position.getColumn());
}

void RuntimeModule::addExits(LLVM::LLVMFuncOp function) {
  // Any function of the program's may have failed, too.
  SmallVector<LLVM::CallOp> calls;
  for (auto call : llvm::make_early_inc_range(function.getOps<LLVM::CallOp>()))
    if (call.getCallee() == SGPU_FUNCTION(sgpuReportAnyFailure).name)
      call.erase();
    else if (call->hasAttr(fallibleAttrName) || !call.getCallee() ||
             definitions.contains(call.getCalleeAttr().getAttr()))
      calls.push_back(call);
  if (calls.empty())
    return;

  Location loc = function.getLoc();
  OpBuilder builder(function);
  Block *exit = builder.createBlock(&function.getBody(),
                                    function.getBody().end(), pointer, loc);
  Value context = getContext(builder, loc);
  call(builder, loc, SGPU_FUNCTION(sgpuReportFailure),
       {context, exit->getArgument(0)});
  SmallVector<Value> results;
  for (Type type : function.getResultTypes())
    results.push_back(LLVM::ZeroOp::create(builder, loc, type));
  LLVM::ReturnOp::create(builder, loc, results);

  // The last call comes first, so that each op is moved once.
  for (LLVM::CallOp site : llvm::reverse(calls)) {
    loc = site.getLoc();
    Block *rest = site->getBlock()->splitBlock(site->getNextNode());
    builder.setInsertionPointAfter(site);
    Value status = site->removeAttr(fallibleAttrName)
                       ? site.getResult()
                       : call(builder, loc, SGPU_FUNCTION(sgpuContextStatus),
                              getContext(builder, loc))
                             .getResult();
    Value zero = LLVM::ZeroOp::create(builder, loc, status.getType());
    Value passed = LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq,
                                        status, zero);
    Value where = LLVM::AddressOfOp::create(builder, loc, pointer,
                                            getString(describe(loc)));
    LLVM::CondBrOp::create(builder, loc, passed, rest, ValueRange(), exit,
                           where);
  }
}

void RuntimeModule::addReports() {
  module.walk([&](LLVM::CallOp site) {
    if (!site->hasAttr(fallibleAttrName))
      return;
    Location loc = site.getLoc();
    OpBuilder builder(site->getBlock(), std::next(site->getIterator()));
    Value where = LLVM::AddressOfOp::create(builder, loc, pointer,
                                            getString(describe(loc)));
    call(builder, loc, SGPU_FUNCTION(sgpuReportAnyFailure),
         {site.getOperand(0), where});
  });
}

void RuntimeModule::addDestructor() {
  Location loc = module.getLoc();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function = LLVM::LLVMFuncOp::create(
      builder, loc, getFreshName("unload"),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {}),
      LLVM::Linkage::Internal);
  LLVM::GlobalDtorsOp::create(
      builder, loc, builder.getArrayAttr({SymbolRefAttr::get(function)}),
      builder.getI32ArrayAttr({65535}),
      builder.getArrayAttr({builder.getAttr<LLVM::ZeroAttr>()}));
  builder.setInsertionPointToStart(function.addEntryBlock(builder));
  for (auto [symbol, slot] : slots)
    call(builder, loc, SGPU_FUNCTION(sgpuResidentRelease),
         {LLVM::AddressOfOp::create(builder, loc, pointer, slot)});
  LLVM::ReturnOp::create(builder, loc, ValueRange());
}

void RuntimeModule::setBinariesAside() {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Block *aside =
      ModuleOp::create(builder, module.getLoc(), getFreshName("binaries"))
          .getBody();
  for (auto binary : llvm::make_early_inc_range(module.getOps<gpu::BinaryOp>()))
    binary->moveBefore(aside, aside->end());
}

void RuntimeModule::addExits() {
  auto functions = llvm::to_vector(module.getOps<LLVM::LLVMFuncOp>());
  for (LLVM::LLVMFuncOp function : functions)
    if (!function.isExternal())
      definitions.insert(function.getSymNameAttr());
  // An earlier pass may have made the calls.
  if (names.contains(top.getStringAttr(SGPU_FUNCTION(sgpuCurrentContext).name)))
    for (LLVM::LLVMFuncOp function : functions)
      addExits(function);
}

void RuntimeModule::finish() {
  partial ? addReports() : addExits();
  if (!slots.empty())
    addDestructor();
  if (partial)
    for (Operation *binary : copied)
      binary->erase();
  else if (!binaries.empty())
    setBinariesAside();
}
