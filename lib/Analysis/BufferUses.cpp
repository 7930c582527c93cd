//===- BufferUses.cpp - Who touches each buffer ---------------------------===//

#include "sparse-gpu/Analysis/BufferUses.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

bool sparse_gpu::isInGlobalSpace(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space))
    return named.getValue() == gpu::AddressSpace::Global;
  auto number = dyn_cast_if_present<IntegerAttr>(space);
  return number && number.getValue() == 1;
}

static bool isBuffer(Value value) {
  return value && (isa<BaseMemRefType>(value.getType()) ||
                   isDescriptor(value.getType()));
}

static SmallVector<Value> getBuffers(Operation *op) {
  SmallVector<Value> buffers =
      llvm::filter_to_vector(ValueRange(op->getOperands()), isBuffer);
  llvm::copy_if(op->getResults(), std::back_inserter(buffers), isBuffer);
  return buffers;
}

/// The function that a call runs, if its body is in sight.
static FunctionOpInterface getCallee(Operation *op,
                                     SymbolTableCollection &symbols) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto callee = dyn_cast_if_present<FunctionOpInterface>(
      call ? call.resolveCallableInTable(&symbols) : nullptr);
  return callee && !callee.isExternal() ? callee : nullptr;
}

/// The same for a launch.
static gpu::GPUFuncOp getKernel(Operation *op, SymbolTableCollection &symbols) {
  auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
  return launch ? symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
                      op, launch.getKernel())
                : nullptr;
}

/// Whether a host op does as well with a copy of a part of its buffer.
static bool takesCopy(Operation *op) {
  // The utilities of MLIR's runner only read.
  if (auto call = dyn_cast<func::CallOp>(op);
      call && (call.getCallee().starts_with("printMemref") ||
               call.getCallee().starts_with("verifyMemRef")))
    return true;
  auto transfer = dyn_cast<VectorTransferOpInterface>(op);
  return op->hasAttr(elementAttrName) ||
         (transfer && !transfer.getVectorType().isScalable() &&
          !isa<vector::MaskOp>(op->getParentOp()) &&
          !op->getParentOfType<gpu::LaunchOp>());
}

/// The buffer that an op declares to be for both the host and the GPU, or null.
static Value getSharedBuffer(Operation *op) {
  if (auto alloc = dyn_cast<gpu::AllocOp>(op); alloc && alloc.getHostShared())
    return alloc.getMemref();
  return isa<gpu::HostRegisterOp>(op) ? op->getOperand(0) : nullptr;
}

BufferUses::BufferUses(ModuleOp module) {
  module.walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::ReturnLike>())
      returns[op->getParentOp()].push_back(op);
  });
  for (Operation &top : *module.getBody()) {
    top.walk([&](Operation *op) {
      recordWrites(op);
      // The groups are those of host code.
      bool joins = !isa<gpu::GPUModuleOp>(top) && !isa<gpu::LaunchFuncOp>(op);
      forEachFlow(op, [&](Value from, Value to) {
        if (!isBuffer(from) || !isBuffer(to))
          return;
        sources[to].push_back(from);
        if (joins)
          groups.unionSets(from, to);
      });
    });
  }
  DenseSet<Value> shared;
  module.walk([&](Operation *op) {
    if (Value buffer = getSharedBuffer(op))
      shared.insert(getLeader(buffer));
  });
  auto isShared = [&](Value it) { return shared.contains(getLeader(it)); };
  for (Operation &top : *module.getBody())
    if (!isa<gpu::GPUModuleOp>(top))
      top.walk([&](Operation *op) {
        if (isa<memref::LoadOp, memref::StoreOp>(op) &&
            llvm::any_of(op->getOperands(), isShared) &&
            !op->getParentOfType<gpu::LaunchOp>())
          reaching.insert(op);
        recordUses(op);
      });
  spreadDevice();

  // Only SpGEMM writes to a matrix's offsets and columns.
  DenseSet<Value> results;
  module.walk(
      [&](SpGEMMCopyOp copy) { results.insert(getLeader(copy.getSpmatC())); });
  for (auto [matrix, offsets, columns] : patterns)
    if (results.contains(getLeader(matrix)))
      seenWritten.insert_range(std::array{offsets, columns});

  // A descriptor that gets other values has them under all its names.
  DenseSet<Value> changed;
  for (Value value : seenWritten)
    changed.insert(getLeader(value));
  module.walk([&](Operation *op) {
    if (isa<SetValuesOp, SetCsrPointersOp>(op) &&
        changed.contains(getLeader(op->getOperands().back())))
      seenWritten.insert(op->getOperands().back());
  });

  maybeWritten.insert_range(seenWritten);
  spreadToSources(seenWritten);
  spreadToSources(maybeWritten);
  for (Value value : maybeWritten)
    summaryOf(value).written = true;
}

void BufferUses::spreadToSources(DenseSet<Value> &values) const {
  for (auto pending = llvm::to_vector(values); !pending.empty();)
    for (Value source : sources.lookup(pending.pop_back_val()))
      if (values.insert(source).second)
        pending.push_back(source);
}

Value BufferUses::getLeader(Value value) const {
  auto leader = groups.findLeader(value);
  return leader == groups.member_end() ? value : *leader;
}

BufferUses::Summary BufferUses::lookup(Value value) const {
  return summaries.lookup(getLeader(value));
}

bool BufferUses::mayAlias(Value a, Value b) const {
  return getLeader(a) == getLeader(b);
}

void BufferUses::forEachFlow(Operation *op, Flow flow) {
  auto flowInPairs = [&](ValueRange all, ValueRange targets) {
    for (auto [from, to] : llvm::zip(all, targets))
      flow(from, to);
  };
  if (FunctionOpInterface callee = getCallee(op, symbols)) {
    called.insert(callee);
    flowInPairs(cast<CallOpInterface>(op).getArgOperands(),
                callee.getArguments());
    for (Operation *exit : returns.lookup(callee))
      flowInPairs(exit->getOperands(), op->getResults());
  } else if (gpu::GPUFuncOp kernel = getKernel(op, symbols)) {
    flowInPairs(cast<gpu::LaunchFuncOp>(op).getKernelOperands(),
                kernel.getArguments());
  } else if (auto regions = dyn_cast<RegionBranchOpInterface>(op)) {
    RegionBranchSuccessorMapping mapping;
    regions.getSuccessorOperandInputMapping(mapping);
    for (auto &[operand, inputs] : mapping)
      for (Value input : inputs)
        flow(operand->get(), input);
  } else if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    for (OpOperand &operand : op->getOpOperands())
      if (auto argument =
              branch.getSuccessorBlockArgument(operand.getOperandNumber()))
        flow(operand.get(), *argument);
  } else if (auto global = dyn_cast<memref::GetGlobalOp>(op)) {
    flow(globals.try_emplace(global.getNameAttr(), global).first->second,
         global);
  } else if (auto reshape = dyn_cast<memref::ReshapeOp>(op)) {
    flow(reshape.getSource(), reshape);
  } else if (auto create = dyn_cast<CreateSparseOpInterface>(op)) {
    auto [outer, inner, values] = create.getArrays();
    flow(values, create.getSpmat());
    if (isa<CreateCsrOp>(op))
      patterns.push_back({create.getSpmat(), outer, inner});
  } else if (auto set = dyn_cast<SetCsrPointersOp>(op)) {
    flow(set.getValues(), set.getSpmat());
    patterns.push_back({set.getSpmat(), set.getOffsets(), set.getColumns()});
  } else if (auto set = dyn_cast<SetValuesOp>(op)) {
    flow(set.getValues(), set.getDescriptor());
  } else if (llvm::any_of(op->getResults(), isBuffer) &&
             (isa<CreateDnMatOp, CreateDnVecOp, CreateOrderedDnMatOp, FreezeOp,
                  GetValuesOp, NormalizeOp>(op) ||
              isMemoryEffectFree(op))) {
    for (Value operand : op->getOperands())
      for (Value result : op->getResults())
        flow(operand, result);
  }
}

void BufferUses::recordWrites(Operation *op) {
  // The last two change a descriptor, but not its memory.
  if (isa<RegionBranchOpInterface, BranchOpInterface, gpu::HostRegisterOp,
          gpu::HostUnregisterOp, SetStridedBatchOp, SetValuesOp>(op) ||
      getCallee(op, symbols) || getKernel(op, symbols))
    return;
  auto effects = dyn_cast<MemoryEffectOpInterface>(op);
  for (Value buffer : getBuffers(op)) {
    if (effects && effects.getEffectOnValue<MemoryEffects::Write>(buffer))
      seenWritten.insert(buffer);
    else if (!effects)
      maybeWritten.insert(buffer);
  }
}

void BufferUses::spreadDevice() {
  auto getSide = [&](Value value) {
    return together.getOrInsertLeaderValue(getLeader(value));
  };
  DenseSet<Value> onHost;
  DenseMap<Value, SmallVector<Value>> partners;
  SmallVector<std::pair<Value, Operation *>> pending;
  for (auto &[leader, summary] : summaries) {
    if (summary.onHost)
      onHost.insert(getSide(leader));
    if (summary.onDevice)
      pending.emplace_back(getSide(leader), summary.onDevice);
  }
  for (auto [from, to] : copies) {
    partners[getSide(from)].push_back(getSide(to));
    partners[getSide(to)].push_back(getSide(from));
  }

  DenseSet<Value> reached;
  while (!pending.empty()) {
    auto [side, cause] = pending.pop_back_val();
    if (!reached.insert(side).second)
      continue;
    for (Value leader : together.members(side))
      if (Summary &summary = summaries[leader]; !summary.onDevice)
        summary.onDevice = cause;
    for (Value partner : partners.lookup(side))
      if (!onHost.contains(partner))
        pending.emplace_back(partner, cause);
  }
}

void BufferUses::recordUses(Operation *op) {
  if (auto function = dyn_cast<FunctionOpInterface>(op)) {
    if (function.isExternal() || called.contains(op))
      return;
    SmallVector<Value> boundary(function.getArguments());
    for (Operation *exit : returns.lookup(op))
      llvm::append_range(boundary, exit->getOperands());
    for (Value value : llvm::make_filter_range(boundary, isBuffer))
      if (Summary &summary = summaryOf(value); !summary.onDevice)
        summary.onDevice = op;
    return;
  }

  if (auto reshape = dyn_cast<memref::ReshapeOp>(op)) {
    summaryOf(reshape.getShape()).onHost = op;
    return;
  }
  SmallVector<Value> buffers = getBuffers(op);
  if (buffers.empty() || getCallee(op, symbols) ||
      isa<RegionBranchOpInterface, BranchOpInterface, gpu::HostRegisterOp,
          gpu::HostUnregisterOp>(op) ||
      isMemoryEffectFree(op))
    return;

  auto dense = dyn_cast<linalg::LinalgOp>(op);
  if (!dense)
    dense = op->getParentOfType<linalg::LinalgOp>();
  if (dense && dense.hasPureBufferSemantics())
    for (Value buffer : buffers)
      together.unionSets(getLeader(buffer),
                         getLeader(getBuffers(dense).front()));
  if (auto copy = dyn_cast<memref::CopyOp>(op))
    copies.emplace_back(copy.getSource(), copy.getTarget());

  if (takesCopy(op))
    reaching.insert(op);

  bool eitherSide =
      dense || reaching.contains(op) ||
      isa<gpu::MemcpyOp, memref::CopyOp, memref::AllocOp, memref::DeallocOp>(
          op);
  bool onDevice =
      isa_and_present<SparseGPUDialect, gpu::GPUDialect, nvgpu::NVGPUDialect>(
          op->getDialect()) &&
      !isa<AllocScratchOp, FreeScratchOp>(op);
  for (Value buffer : buffers) {
    Summary &summary = summaryOf(buffer);
    if (isInGlobalSpace(buffer.getType())) {
      summary.onDevice = summary.onDevice ? summary.onDevice : op;
      if (isa<CallOpInterface>(op))
        continue;
    }
    Operation *&user = onDevice ? summary.onDevice : summary.onHost;
    if (!eitherSide && !user)
      user = op;
  }
  TypeSwitch<Operation *>(op).Case<DotIntoOp, PackOp, DecompressIntoOp>(
      [&](auto reader) { summaryOf(reader.getMeta()).asMetadata = op; });
}
