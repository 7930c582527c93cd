//===- MachineCode.cpp - Machine code for this process --------------------===//
//
// The object exports three functions of fixed types, so loading it needs
// neither MLIR nor a look at the program.
//
//===----------------------------------------------------------------------===//

#include "CompileSteps.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "sparse-gpu-rt/Runtime.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <dlfcn.h>

using namespace llvm;
using mlir::sparse_gpu::LoadedProgram;

static constexpr StringLiteral callName = "sparse_gpu.call",
                               initializeName = "sparse_gpu.initialize",
                               finalizeName = "sparse_gpu.finalize";

static Expected<orc::JITTargetMachineBuilder> detectHost() {
  static const bool unavailable =
      InitializeNativeTarget() || InitializeNativeTargetAsmPrinter();
  if (unavailable)
    return createStringError("LLVM has no back end for this machine");
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (host)
    host->setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
  return host;
}

static Function *addFunction(IRBuilder<> &builder, Module &module,
                             StringRef name, ArrayRef<Type *> parameters) {
  Function *function = Function::Create(
      FunctionType::get(builder.getVoidTy(), parameters, false),
      Function::ExternalLinkage, name, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  return function;
}

/// Calls `visit` with the path to each scalar in a type.
static void forEachLeaf(Type *type, SmallVector<unsigned> path,
                        function_ref<void(Type *, ArrayRef<unsigned>)> visit) {
  if (!type->isAggregateType())
    return visit(type, path);
  unsigned count = type->isArrayTy() ? type->getArrayNumElements()
                                     : type->getStructNumElements();
  path.push_back(0);
  for (; path.back() < count; ++path.back())
    forEachLeaf(ExtractValueInst::getIndexedType(type, path.back()), path,
                visit);
}

static void addCall(Module &module, Function *entry,
                    mlir::sparse_gpu::Artifact &artifact) {
  IRBuilder<> builder(module.getContext());
  Function *call = addFunction(builder, module, callName,
                               {builder.getPtrTy(), builder.getPtrTy()});
  auto nextWord = [&](unsigned array, uint64_t &count) {
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), call->getArg(array),
                                      count++);
  };
  SmallVector<Value *> arguments;
  for (Type *type : entry->getFunctionType()->params()) {
    Value *whole = PoisonValue::get(type);
    forEachLeaf(type, {}, [&](Type *leaf, ArrayRef<unsigned> path) {
      Value *part =
          builder.CreateLoad(leaf, nextWord(0, artifact.argumentWords));
      whole =
          path.empty() ? part : builder.CreateInsertValue(whole, part, path);
    });
    arguments.push_back(whole);
  }
  Value *result = builder.CreateCall(entry, arguments);
  if (!result->getType()->isVoidTy()) {
    forEachLeaf(result->getType(), {}, [&](Type *, ArrayRef<unsigned> path) {
      Value *part =
          path.empty() ? result : builder.CreateExtractValue(result, path);
      Value *word = nextWord(1, artifact.resultWords);
      builder.CreateStore(builder.getInt64(0), word);
      if (part->getType()->isIntegerTy(1))
        part = builder.CreateZExt(part, builder.getInt8Ty());
      builder.CreateStore(part, word);
    });
  }
  builder.CreateRetVoid();
}

/// Replaces a list of constructors or destructors with one function.
static void addStructors(Module &module, StringRef name, StringRef list,
                         iterator_range<orc::CtorDtorIterator> structors) {
  IRBuilder<> builder(module.getContext());
  addFunction(builder, module, name, {});
  for (orc::CtorDtorIterator::Element structor : structors)
    builder.CreateCall(structor.Func);
  builder.CreateRetVoid();
  if (GlobalVariable *global = module.getNamedGlobal(list))
    global->eraseFromParent();
}

/// A C function may assume that its caller has widened a narrow integer.
static void widenNarrowArguments(Function &declaration) {
  for (Argument &argument : declaration.args()) {
    auto *type = dyn_cast<IntegerType>(argument.getType());
    if (type && type->getBitWidth() < 32 && !argument.hasZExtAttr())
      argument.addAttr(type->getBitWidth() == 1 ? Attribute::ZExt
                                                : Attribute::SExt);
  }
}

/// LLVM calls these even to move a bf16, and libgcc has them only from GCC 13.
/// A half comes back in the same register, and needs no such call itself. The
/// second rounds to odd, so that rounding again is exact.
static constexpr StringLiteral bf16Rounding = R"(
define internal half @__truncsfbf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %biased = add i32 %bits, %bias
  %nearest = lshr i32 %biased, 16
  %quiet = or i32 %high, 64
  %isNaN = fcmp uno float %x, %x
  %wide = select i1 %isNaN, i32 %quiet, i32 %nearest
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to half
  ret half %result
}

define internal half @__truncdfbf2(double %x) nounwind {
  %single = fptrunc double %x to float
  %back = fpext float %single to double
  %inexact = fcmp one double %back, %x
  %backBits = bitcast double %back to i64
  %xBits = bitcast double %x to i64
  %larger = icmp ugt i64 %backBits, %xBits
  %grew = and i1 %inexact, %larger
  %bits = bitcast float %single to i32
  %excess = zext i1 %grew to i32
  %truncated = sub i32 %bits, %excess
  %sticky = zext i1 %inexact to i32
  %oddBits = or i32 %truncated, %sticky
  %odd = bitcast i32 %oddBits to float
  %result = call half @__truncsfbf2(float %odd)
  ret half %result
})";

/// LLVM's optimizer takes time that grows with the square of a function.
static bool isTooLongToOptimize(const Function &function) {
  return function.getInstructionCount() > 20'000;
}

Expected<std::string>
mlir::sparse_gpu::emitMachineCode(Module &module, bool forThisProcessor,
                                  function_ref<Error()> addExports) {
  auto host = detectHost();
  if (!host)
    return host.takeError();
  if (!forThisProcessor)
    host->setCPU("").setFeatures("");
  bool optimizes = llvm::none_of(module, isTooLongToOptimize);
  if (!optimizes)
    host->setCodeGenOptLevel(CodeGenOptLevel::None);
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  module.setDataLayout((*machine)->createDataLayout());
  module.setTargetTriple((*machine)->getTargetTriple());

  // The program's own names make way for those of C and of the runtime.
  for (GlobalValue &value : module.global_values()) {
    if (value.isDeclaration() || value.hasAppendingLinkage())
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    value.setName(value.getName() + ".local");
  }
  for (Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      widenNarrowArguments(function);
  if (Error error = addExports())
    return error;

  if (Error error = makeOptimizingTransformer(optimizes ? 2 : 0, 0,
                                              machine->get())(&module))
    return error;
  // Polls come last, so that loops are vectorised.
  if (forThisProcessor)
    addInterruptPolls(module);
  SMDiagnostic problem;
  if (parseAssemblyInto({bf16Rounding, ""}, &module, nullptr, problem))
    return createStringError(problem.getMessage());
  auto object = orc::SimpleCompiler(**machine)(module);
  if (!object)
    return object.takeError();
  return (*object)->getBuffer().str();
}

Error mlir::sparse_gpu::emitObject(Module &module, StringRef entry,
                                   Artifact &artifact) {
  Function *body = module.getFunction(entry);
  auto addExports = [&] {
    addCall(module, body, artifact);
    addStructors(module, initializeName, "llvm.global_ctors",
                 orc::getConstructors(module));
    addStructors(module, finalizeName, "llvm.global_dtors",
                 orc::getDestructors(module));
    return Error::success();
  };
  return emitMachineCode(module, /*forThisProcessor=*/true, addExports)
      .moveInto(artifact.object);
}

LoadedProgram::LoadedProgram() = default;

LoadedProgram::~LoadedProgram() {
  if (finalize)
    finalize();
}

Expected<std::unique_ptr<LoadedProgram>> LoadedProgram::load(StringRef object) {
  auto host = detectHost();
  if (!host)
    return host.takeError();
  offerKernelCompiler();
  auto jit = orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(*host)
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit.takeError();
  std::unique_ptr<LoadedProgram> program(new LoadedProgram);
  program->jit = std::move(*jit);
  orc::LLJIT &linker = *program->jit;

  // The runtime's symbols need not be global in this process.
  Dl_info runtime{};
  dladdr(reinterpret_cast<void *>(&sgpuCurrentContext), &runtime);
  auto symbols = orc::DynamicLibrarySearchGenerator::Load(
      runtime.dli_fname, linker.getDataLayout().getGlobalPrefix());
  if (!symbols)
    return symbols.takeError();
  linker.getMainJITDylib().addGenerator(std::move(*symbols));

  if (Error error = definePrintFunctions(linker))
    return error;

  // A missing symbol is reported here, and only vaguely by the lookup.
  auto cause = std::make_shared<std::string>();
  linker.getExecutionSession().setErrorReporter(
      [cause](Error error) { *cause = toString(std::move(error)); });
  if (Error error =
          linker.addObjectFile(MemoryBuffer::getMemBufferCopy(object)))
    return error;
  SmallVector<orc::ExecutorAddr> addresses;
  for (StringRef name : {initializeName, callName, finalizeName}) {
    Expected<orc::ExecutorAddr> address = linker.lookup(name);
    if (!address) {
      std::string vague = toString(address.takeError());
      return createStringError(cause->empty() ? vague : *cause);
    }
    addresses.push_back(*address);
  }
  addresses[0].toPtr<void()>()();
  program->entry = addresses[1].toPtr<decltype(program->entry)>();
  program->finalize = addresses[2].toPtr<void()>();
  return program;
}
