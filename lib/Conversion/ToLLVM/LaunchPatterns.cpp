//===- LaunchPatterns.cpp - Launches and TMA descriptors as calls ---------===//

#include "RuntimePattern.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "sparse-gpu-rt/Composing.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The address of an array of these values, which have one type.
static Value spillAll(Lowering &l, Type type, ValueRange values) {
  Value array = l.allocate(LLVM::LLVMArrayType::get(type, values.size()));
  for (auto [position, value] : llvm::enumerate(values))
    l.create<LLVM::StoreOp>(
        value, l.create<LLVM::GEPOp>(
                   l.pointerType(), type, array,
                   ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(position)}));
  return array;
}

/// The sizes of the grid, the block and the cluster, as 64-bit numbers.
static SmallVector<Value> getSizes(gpu::LaunchFuncOp op, Lowering &l) {
  SmallVector<Value> sizes = {op.getGridSizeX(),  op.getGridSizeY(),
                              op.getGridSizeZ(),  op.getBlockSizeX(),
                              op.getBlockSizeY(), op.getBlockSizeZ()};
  if (op.hasClusterSize())
    sizes.append(
        {op.getClusterSizeX(), op.getClusterSizeY(), op.getClusterSizeZ()});
  Type i64 = l.rewriter.getI64Type();
  return llvm::map_to_vector(l.lowerAll(sizes), [&](Value size) {
    return size.getType() == i64 ? size : l.create<LLVM::SExtOp>(i64, size);
  });
}

static LogicalResult lowerLaunch(gpu::LaunchFuncOp op, Lowering &l) {
  if (l.runtime.getDevice() == Device::Host)
    return l.refuse("cannot launch a kernel on the host device");
  Value stream = op.getAsyncObject();
  if (stream && !isa<LLVM::LLVMPointerType, IndexType>(stream.getType()) &&
      !stream.getType().isInteger(64))
    return op.emitOpError() << "needs its stream as a !llvm.ptr, an i64 or an "
                               "index, not as "
                            << stream.getType();
  auto kernel = l.runtime.getKernel(op, op.getKernel());
  if (failed(kernel))
    return failure();

  SmallVector<Value> values = l.converter.promoteOperands(
      l.loc, op.getKernelOperands(), l.lowerAll(op.getKernelOperands()),
      l.rewriter);
  for (Value &value : values)
    value = l.spill(value);
  Value parameters = spillAll(l, l.pointerType(), values);
  Value code = l.addressOf(l.runtime.getStruct(*kernel));
  SmallVector<Value> sizes = getSizes(op, l);
  Value shared = op.getDynamicSharedMemorySize();
  shared = shared ? l.lower(shared) : l.i32(0);
  if (!op.hasClusterSize() && !stream) {
    SmallVector<Value> arguments = {code};
    arguments.append(sizes);
    arguments.append({shared, parameters});
    return l.replaceWithCall(SGPU_FUNCTION(sgpuLaunch), arguments);
  }

  static_assert(offsetof(SgpuLaunchConfig, cluster) == 6 * sizeof(int64_t));
  sizes.resize(9, l.i64(1));
  SmallVector<Lowering::Field> fields = {
      {offsetof(SgpuLaunchConfig, sharedBytes), shared}};
  for (auto [position, size] : llvm::enumerate(sizes))
    fields.emplace_back(position * sizeof(int64_t), size);
  if (stream)
    fields.append({{offsetof(SgpuLaunchConfig, hasStream), l.i32(1)},
                   {offsetof(SgpuLaunchConfig, stream), l.lower(stream)}});
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuLaunchWith),
      {code, l.record<SgpuLaunchConfig>(fields), parameters});
}

static LogicalResult lowerTensorMap(nvgpu::TmaCreateDescriptorOp op,
                                    Lowering &l) {
  if (l.runtime.getDevice() == Device::Host)
    return l.refuse("cannot make a TMA descriptor on the host device");
  UnrankedMemRefType type = op.getTensor().getType();
  Type element = type.getElementType();
  unsigned bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 0;
  FailureOr<unsigned> space = l.converter.getMemRefAddressSpace(type);
  if (!llvm::is_contained({8U, 16U, 32U, 64U}, bits) || failed(space))
    return op.emitOpError() << "needs integers or floats of 8, 16, 32 or 64 "
                               "bits in the GPU's memory, not "
                            << type;

  using Unranked = UnrankedMemRefDescriptor;
  Unranked memref(l.lower(op.getTensor()));
  SmallVector<Value> box = l.lowerAll(op.getBoxDimensions());
  Value rank = memref.rank(l.rewriter, l.loc);
  l.requireEqual(rank, l.i64(static_cast<int64_t>(box.size())),
                 "the memref has rank {0}, but the box has {1} sizes");
  Value parts = memref.memRefDescPtr(l.rewriter, l.loc);
  auto pointer = LLVM::LLVMPointerType::get(op.getContext(), *space);
  Value base =
      Unranked::alignedPtr(l.rewriter, l.loc, l.converter, parts, pointer);
  Value offset =
      Unranked::offset(l.rewriter, l.loc, l.converter, parts, pointer);
  Value data = l.create<LLVM::GEPOp>(pointer, l.rewriter.getIntegerType(bits),
                                     base, offset);
  Value sizes =
      Unranked::sizeBasePtr(l.rewriter, l.loc, l.converter, parts, pointer);

  // nvgpu numbers these choices as the driver does.
  nvgpu::TensorMapDescriptorType map = op.getTensorMap().getType();
  using Array = SgpuTiledArray;
  Value array = l.record<Array>(
      {{offsetof(Array, data), l.castPointer(data, l.pointerType())},
       {offsetof(Array, sizes), sizes},
       {offsetof(Array, strides),
        Unranked::strideBasePtr(l.rewriter, l.loc, l.converter, sizes, rank)},
       {offsetof(Array, box), spillAll(l, rank.getType(), box)},
       {offsetof(Array, rank), l.i32(box.size())},
       {offsetof(Array, elementBytes), l.i32(bits / 8)},
       {offsetof(Array, isFloat), l.i32(element.isFloat())},
       {offsetof(Array, isBrainFloat), l.i32(element.isBF16())},
       {offsetof(Array, interleave), l.i32(map.getInterleave())},
       {offsetof(Array, swizzle), l.i32(map.getSwizzle())},
       {offsetof(Array, promotion), l.i32(map.getL2promo())},
       {offsetof(Array, fill), l.i32(map.getOob())}});
  return l.replaceWithCall(SGPU_FUNCTION(sgpuTensorMapCreate), array);
}

void sparse_gpu::addLaunchPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerLaunch, lowerTensorMap);
}
