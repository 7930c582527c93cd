//===- Emitter.h - Writing IR as if it were C++ -----------------*- C++ -*-===//
//
// Operators and the methods marked pure may be nested freely: `schedule` puts
// their ops in an order that does not depend on the C++ compiler. Two calls of
// any other method must not be arguments of one expression.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_CODEGEN_EMITTER_H
#define SPARSE_GPU_CODEGEN_EMITTER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::sparse_gpu {

class Emitter;

/// An SSA value. Mixed integer widths extend with their sign; `/`, `%` and `>>`
/// take no negative integers.
struct Val {
  Emitter *emitter = nullptr;
  Value value;

  operator Value() const { return value; }
  explicit operator bool() const { return static_cast<bool>(value); }
  Type type() const { return value.getType(); }
  /// Converts to any type but from a floating-point one to an integer.
  Val to(Type target) const;
  /// An unsigned integer, in twice its bits.
  Val widen() const;
  Val bitcast(Type target) const;
  /// A member of a vector or struct.
  Val operator[](int position) const;
  /// The value of an integer constant; true is -1.
  std::optional<int64_t> known() const;
};

/// A variable, which control flow carries along. It ends with its region.
class Var {
public:
  Var(Emitter &emitter, size_t slot) : emitter(&emitter), slot(slot) {}
  Var(const Var &) = default;
  Var &operator=(const Var &) = delete;

  Val get() const;
  operator Val() const { return get(); }
  void set(Val value) const;

private:
  Emitter *emitter;
  size_t slot;
};

inline SmallVector<Val> read(ArrayRef<Var> variables) {
  return llvm::to_vector_of<Val>(variables);
}

/// A Val, or a number that takes the other operand's type.
struct Term {
  Term(Val value) : value(value) {}
  Term(const Var &variable) : value(variable) {}
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Term(T number) : number(static_cast<int64_t>(number)) {}
  Val value;
  int64_t number = 0;
};

Val operator+(Term a, Term b);
Val operator-(Term a, Term b);
Val operator*(Term a, Term b);
Val operator/(Term a, Term b);
Val operator%(Term a, Term b);
Val operator&(Term a, Term b);
Val operator|(Term a, Term b);
Val operator^(Term a, Term b);
Val operator<<(Term a, Term b);
Val operator>>(Term a, Term b);
Val operator<(Term a, Term b);
Val operator<=(Term a, Term b);
Val operator>(Term a, Term b);
Val operator>=(Term a, Term b);
Val equal(Term a, Term b);
Val notEqual(Term a, Term b);
Val minimum(Term a, Term b);
Val maximum(Term a, Term b);
Val ceilDivide(Val a, int64_t b);
Val negate(Val condition);
Val countBits(Val a);
Val select(Val condition, Term a, Term b);
/// a * b + c, rounded once.
Val fma(Val a, Val b, Val c);

/// The size of a scalar or vector type.
unsigned getByteSize(Type type);

/// An address, and the type of the elements there.
struct Pointer {
  Val address;
  Type element;

  operator Value() const { return address; }
  Pointer operator+(Term elements) const;
  Pointer as(Type other) const { return {address, other}; }
};

class Emitter {
public:
  Emitter(const OpBuilder &at, Location loc) : builder(at), loc(loc) {}

  OpBuilder builder;
  Location loc;

  Type i1Type() { return builder.getI1Type(); }
  Type i32Type() { return builder.getI32Type(); }
  Type i64Type() { return builder.getI64Type(); }

  // Pure.
  Val wrap(Value value) { return {this, value}; }
  /// An integer, a float, or a vector of that number.
  Val constant(Type type, int64_t number);
  Val real(Type type, double number);
  Val i32(int64_t number) { return constant(i32Type(), number); }
  Val always() { return constant(i1Type(), -1); }
  Val makeVector(ArrayRef<Val> members);
  template <typename Op, typename... Args>
  Val fold(Args &&...args) {
    return wrap(builder.createOrFold<Op>(loc, std::forward<Args>(args)...));
  }

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }

  /// Loads a scalar or a vector, at an address that is aligned to its size.
  Val load(Pointer from);
  SmallVector<Val> loadElements(Pointer from, int count);
  void store(Pointer to, Val value);

  /// Copies a block's ops here, and gives the value that it yields.
  Val evaluate(Block &block, ArrayRef<Val> arguments);

  Var variable(Val initial);
  std::vector<Var> variables(int count, Val initial);

  using Body = function_ref<void()>;
  /// A constant condition emits only the body that runs.
  void when(Val condition, Body then, Body otherwise = nullptr);
  /// `compute()` where the condition holds, and `fallback` elsewhere.
  Val valueIf(Val condition, function_ref<Val()> compute, Val fallback);
  /// for (i = first; i < last; i += step), which is not unrolled.
  void loop(Term first, Term last, Term step, function_ref<void(Val)> body);

  /// do {} while (body()).
  void repeat(function_ref<Val()> body);

  /// for (i = 0; i < min(limit, count); i += step), unrolled; limit is above 0.
  void unrolled(Val limit, int count, int step, function_ref<void(int)> body);

  /// Moves each pure op under `root` to just before its first user.
  static void schedule(Operation *root);

private:
  friend class Var;
  using Values = SmallVector<Value>;

  /// Emits `body` into `block`, and returns the variables' values at its end.
  Values emitInto(Block &block, Values initial, Body body);

  Values current;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_EMITTER_H
