//===- RuntimeModule.h - Calls of the runtime, and their data ---*- C++ -*-===//

#pragma once

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "sparse-gpu/Options.h"

#include <variant>

namespace mlir::sparse_gpu {

/// A function of Runtime.h, with the signature that it has there.
struct RuntimeFunction {
  static constexpr int voidKind = 0, pointerKind = -1;

  StringRef name;
  /// The result and then the parameters: such a kind, or integer bits.
  SmallVector<int> kinds;

  template <typename Result, typename... Parameters>
  static RuntimeFunction of(StringRef name, Result (*)(Parameters...)) {
    return {name, {kindOf<Result>(), kindOf<Parameters>()...}};
  }

private:
  template <typename T>
  static int kindOf() {
    if constexpr (std::is_void_v<T>)
      return voidKind;
    else if constexpr (std::is_pointer_v<T>)
      return pointerKind;
    else
      return 8 * sizeof(T);
  }
};

/// Names the function without linking to it.
#define SGPU_FUNCTION(name)                                                    \
  RuntimeFunction::of(#name, static_cast<decltype(&(name))>(nullptr))

/// The declarations and globals that lowered code refers to.
class RuntimeModule {
public:
  /// A member of a C struct: a number, or the address of a global (or null).
  using Field = std::variant<int32_t, int64_t, StringAttr>;

  /// With `partial`, another compiler lowers the functions.
  RuntimeModule(ModuleOp module, Device device, bool partial = false);

  Device getDevice() const { return device; }
  /// Whether code may go on after a failure, and so read a call's results.
  bool isPartial() const { return partial; }

  /// Calls `function` with exactly these arguments.
  LLVM::CallOp call(OpBuilder &builder, Location loc,
                    const RuntimeFunction &function, ValueRange arguments);
  Value getContext(OpBuilder &builder, Location loc);

  /// The global that holds `bytes` and then a NUL.
  StringAttr getString(StringRef bytes);
  StringAttr getStruct(ArrayRef<Field> fields);
  /// The slot in which the runtime keeps its copy of `symbol`.
  StringAttr getResidentSlot(SymbolRefAttr symbol);
  /// The members of the SgpuKernel for @binary::@function.
  FailureOr<SmallVector<Field>> getKernel(Operation *user,
                                          SymbolRefAttr kernel);

  /// The code in the gpu.binary of a kernel that `getKernel` has found.
  StringRef getImage(SymbolRefAttr kernel) const;

  /// Makes the function leave if `call`, which gives a status, fails.
  static void markFallible(LLVM::CallOp call);

  /// Adds those exits to each function of the LLVM dialect.
  void addExits();

  /// Once the ops are lowered: adds the exits, or for a partial lowering the
  /// reports that stand for them, and the module's destructor.
  void finish();

private:
  StringAttr getFreshName(StringRef stem);
  LLVM::GlobalOp addGlobal(StringRef stem, Type type, bool constant,
                           Attribute value);
  void addExits(LLVM::LLVMFuncOp function);
  void addReports();
  void addDestructor();
  void setBinariesAside();

  ModuleOp module;
  Device device;
  bool partial;
  /// This builder inserts at the start of the module.
  OpBuilder top;
  Type pointer = top.getType<LLVM::LLVMPointerType>();
  DenseSet<StringAttr> names;
  /// The functions that have a body.
  DenseSet<StringAttr> definitions;
  unsigned nextSuffix = 0;
  DenseMap<StringAttr, Operation *> binaries;
  /// Those whose code has been copied into a global.
  DenseSet<Operation *> copied;
  DenseMap<Attribute, StringAttr> constants;
  llvm::MapVector<Attribute, StringAttr> slots;
};

} // namespace mlir::sparse_gpu
