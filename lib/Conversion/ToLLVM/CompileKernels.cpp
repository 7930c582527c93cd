//===- CompileKernels.cpp - GPU modules become binaries, with libdevice ---===//

#include "Analysis/Search.h"

#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUCOMPILEKERNELSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "sgpuLibdeviceBegin:\n"
#ifdef SPARSE_GPU_LIBDEVICE
    ".incbin \"" SPARSE_GPU_LIBDEVICE "\"\n"
#endif
    "sgpuLibdeviceEnd:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char sgpuLibdeviceBegin[],
    sgpuLibdeviceEnd[];

/// Its bitcode, or nothing if the build did not find it.
static StringRef getLibdevice() {
  return {sgpuLibdeviceBegin,
          reinterpret_cast<uintptr_t>(sgpuLibdeviceEnd) -
              reinterpret_cast<uintptr_t>(sgpuLibdeviceBegin)};
}

static bool isInLibdevice(StringRef function) {
  return function.starts_with("__nv_");
}

static WalkResult refuseLibdevice(LLVM::CallOp call) {
  StringRef callee = call.getCallee().value_or("");
  if (!isInLibdevice(callee) || !call->getParentOfType<gpu::GPUModuleOp>())
    return WalkResult::advance();
  return emitError(call.getLoc())
         << "a kernel needs " << callee
         << " from NVIDIA's libdevice, but sparse-gpu was built without the "
            "CUDA toolkit";
}

static llvm::Error linkLibdevice(llvm::Module &module) {
  if (llvm::none_of(module, [](const llvm::Function &function) {
        return function.isDeclaration() && isInLibdevice(function.getName());
      }))
    return llvm::Error::success();
  auto library = llvm::getLazyBitcodeModule({getLibdevice(), "libdevice"},
                                            module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());

  // A call would make ptxas serialize `wgmma`.
  for (llvm::Function &function : **library) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  auto hide = [](llvm::Module &linked, const llvm::StringSet<> &added) {
    llvm::internalizeModule(linked, [&](const llvm::GlobalValue &value) {
      return !added.contains(value.getName());
    });
  };
  if (llvm::Linker::linkModules(module, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded, hide))
    return llvm::createStringError("its symbols clash with the kernel's");
  return llvm::Error::success();
}

/// 8.7, or the first version that knows the chip.
static const char *getPtxVersion(Chip chip) {
  if (chip == Chip::SM110)
    return "+ptx90";
  return chip == Chip::SM103 || chip == Chip::SM121 ? "+ptx88" : "+ptx87";
}

static void addDefaultTargets(ModuleOp module, Chip chip) {
  Attribute target = NVVM::NVVMTargetAttr::get(
      module.getContext(), /*optLevel=*/3, "nvptx64-nvidia-cuda", nameOf(chip),
      getPtxVersion(chip));
  module.walk<WalkOrder::PreOrder>([&](gpu::GPUModuleOp kernels) {
    if (!kernels.getTargetsAttr())
      kernels.setTargetsAttr(ArrayAttr::get(module.getContext(), target));
    return WalkResult::skip();
  });
}

/// What NVVM says an op needs, or else sm_90 for TMA and clusters.
static std::optional<NVVM::NVVMCheckSMVersion> getLeastChip(Operation *op) {
  if (auto known = dyn_cast<NVVM::RequiresSMInterface>(op))
    return known.getRequiredMinSMVersion();
  if (!isa_and_present<NVVM::NVVMDialect>(op->getDialect()))
    return std::nullopt;
  auto prefetch = dyn_cast<NVVM::PrefetchOp>(op);
  auto isNamed = [&](StringRef part) {
    return op->getName().getStringRef().contains(part);
  };
  if ((prefetch && prefetch.getTensormap()) ||
      llvm::any_of(std::array{"bulk", "cluster", "elect", "expect_tx",
                              "fence.proxy.acquire", "stmatrix", "try_wait"},
                   isNamed))
    return NVVM::NVVMCheckSMVersion(/*archAccelerated=*/false, 90);
  return std::nullopt;
}

/// LLVM would abort on an instruction that the target lacks.
static WalkResult checkChip(Operation *op) {
  std::optional<NVVM::NVVMCheckSMVersion> least = getLeastChip(op);
  auto kernels = least ? op->getParentOfType<gpu::GPUModuleOp>() : nullptr;
  if (!kernels)
    return WalkResult::advance();
  for (Attribute target : kernels.getTargetsAttr())
    if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target);
        nvvm && !least->isCompatibleWith(
                    NVVM::NVVMCheckSMVersion::getTargetSMVersionFromStr(
                        nvvm.getChip())))
      return emitError(op->getLoc())
             << "a kernel needs sm_" << least->smVersionList[0]
             << (least->archAccelerated ? "a" : " or later") << " for '"
             << op->getName() << "', but is compiled for " << nvvm.getChip()
             << "; set `chip`, or the target of its gpu.module";
  return WalkResult::advance();
}

/// TMA needs tiles in shared memory that are aligned to 128 bytes, or to the
/// period of their swizzle. Programs rarely say so.
static void alignTiles(gpu::GPUModuleOp kernels) {
  constexpr uint64_t leastTile = 128, longestPeriod = 1024;
  auto copiesTile = [](Operation *op) {
    auto text = dyn_cast<LLVM::InlineAsmOp>(op);
    return (text ? text.getAsmString() : op->getName().getStringRef())
        .contains("cp.async.bulk.tensor");
  };
  if (!findOp(kernels, copiesTile))
    return;
  for (auto global : kernels.getOps<LLVM::GlobalOp>()) {
    if (global.getAddrSpace() != NVVM::NVVMMemorySpace::Shared)
      continue;
    // Dynamic shared memory has no size.
    uint64_t bytes = DataLayout::closest(kernels).getTypeSize(global.getType());
    if (bytes == 0 || bytes > sizeof(uint64_t))
      global.setAlignment(std::max(
          global.getAlignment().value_or(1),
          bytes == 0 || bytes > leastTile ? longestPeriod : leastTile));
  }
}

/// PTX's `abs.f64` may leave a NaN its sign.
static void clearSignAsBit(LLVM::CallIntrinsicOp call) {
  if (call.getIntrin() == "llvm.fabs" && call->getResult(0).getType().isF64() &&
      call->getParentOfType<gpu::GPUModuleOp>())
    IRRewriter(call).replaceOpWithNewOp<LLVM::InlineAsmOp>(
        call, call->getResultTypes(), call.getArgs(),
        "and.b64 $0, $1, 0x7FFFFFFFFFFFFFFF;", "=d,d",
        /*has_side_effects=*/false,
        /*is_align_stack=*/false, LLVM::TailCallKind::None,
        LLVM::AsmDialectAttr(), ArrayAttr());
}

namespace {
struct CompileKernelsPass
    : impl::SparseGPUCompileKernelsPassBase<CompileKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (getLibdevice().empty() && module.walk(refuseLibdevice).wasInterrupted())
      return signalPassFailure();
    addDefaultTargets(module, chip);
    if (module.walk(checkChip).wasInterrupted())
      return signalPassFailure();
    module.walk(alignTiles);
    module.walk(clearSignAsBit);
    auto link = [&](llvm::Module &kernels) {
      if (llvm::Error error = linkLibdevice(kernels)) {
        emitError(module.getLoc())
            << "cannot link libdevice: " << llvm::toString(std::move(error));
        signalPassFailure();
      }
    };
    gpu::TargetOptions options({}, {}, {}, {},
                               cubin ? gpu::CompilationTarget::Binary
                                     : gpu::CompilationTarget::Assembly,
                               {}, /*initialLlvmIRCallback=*/link);
    if (failed(gpu::transformGpuModulesToBinaries(module, nullptr, options)))
      signalPassFailure();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
