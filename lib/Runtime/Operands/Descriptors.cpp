//===- Descriptors.cpp - Checks that all descriptors share ----------------===//

#include "Descriptors.h"
#include "Runtime/Core/Context.h"

using namespace sgpu;

std::shared_ptr<SharedPattern> sgpu::getPattern(const SgpuSpMat &matrix,
                                                SgpuType valueType) {
  if (valueType == matrix.arrays.valueType)
    return matrix.pattern;
  std::lock_guard lock(matrix.pattern->mutex);
  std::shared_ptr<SharedPattern> &other = matrix.pattern->retyped[valueType];
  if (!other) {
    other = std::make_shared<SharedPattern>();
    if (matrix.pattern->canonical == true)
      other->canonical = other->validated = true;
    other->checksLater =
        matrix.pattern->checksLater && matrix.arrays.storage.format == SGPU_COO;
  }
  return other;
}

void sgpu::checkElementType(SgpuType type) {
  if (!isMatrixType(type))
    refuse("type ", type, " is no element type");
}

void sgpu::checkShape(int64_t rows, int64_t cols) {
  if (rows < 0 || cols < 0)
    refuse("a matrix cannot have ", rows, " rows and ", cols, " columns");
}

void sgpu::checkBatch(int64_t count, int64_t stride) {
  if (count < 0 || count > SGPU_MAX_BATCH)
    refuse("a batch cannot have ", count, " matrices; the most is ",
           SGPU_MAX_BATCH);
  if (stride < 0)
    refuse("a batch cannot have the stride ", stride);
}

void sgpu::checkArray(const Device &device, const char *name, const void *array,
                      SgpuType type, int64_t length, int64_t capacity) {
  if (checkedSize(length, bytesOf(type)) == 0)
    return;
  if (capacity >= 0 && length > capacity)
    refuse("the ", name, " hold ", capacity,
           " elements, but the descriptor spans ", length);
  if (!array)
    refuse("the ", name, " are null");
  // A GPU loads a complex number whole; the host, by its parts.
  int64_t parts = isComplex(type) && device.kind == SGPU_DEVICE_HOST ? 2 : 1;
  if (reinterpret_cast<uintptr_t>(array) % (bytesOf(type) / parts) != 0)
    refuse("the ", name, " are not aligned to their type, ", nameOf(type));
}

void sgpu::checkStorage(const SgpuStorage &storage) {
  auto [format, indexType, height, width] = storage;
  if (static_cast<unsigned>(format) > SGPU_BLOCKED_ELL)
    refuse("unknown format ", format);
  if (indexType != SGPU_I32 && indexType != SGPU_I64)
    refuse("indices must be i32 or i64");
  if (hasBlocks(format) ? height < 1 || width < 1 : height != 1 || width != 1)
    refuse(nameOf(format), " cannot have blocks of ", height, " by ", width);
}

void sgpu::expectOperand(const Operand &actual, const Operand &declared) {
  checkElementType(declared.type);
  if (actual.type != declared.type)
    refuse("the elements are ", nameOf(actual.type),
           ", but the descriptor's type says ", nameOf(declared.type));
  for (auto [dim, size, expected] : {std::tuple{0, actual.rows, declared.rows},
                                     {1, actual.cols, declared.cols}})
    if (differ(size, expected))
      refuse("dimension ", dim, " is ", size,
             ", but the descriptor's type says ", expected);
}

void Grave::operator()(Located *dead) const {
  dead->~Located();
  ::operator delete(dead);
}

void SgpuContext::destroy(Located *descriptor, const char *action) {
  disown(descriptor, action);
  if (!getCall()) {
    delete descriptor;
    return;
  }
  descriptor->~Located();
  std::unique_ptr<Located, Grave> grave(new (descriptor) Located(*device, {}));
  constexpr size_t remembered = 1024;
  if (call->graves.size() < remembered)
    call->graves.emplace_back();
  call->graves[call->destroyed++ % remembered] = std::move(grave);
}

void sgpuDescriptorDevice(const void *descriptor, SgpuDevice *device,
                          int32_t *ordinal) {
  *device = static_cast<const Located *>(descriptor)->kind;
  *ordinal = static_cast<const Located *>(descriptor)->ordinal;
}
