//===- FoldRows.cpp - A fold over segments of rows ------------------------===//
//
// Neighbouring teams have neighbouring heads, so that a group reads a run of a
// node's memory, however narrow a head is.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Csr/SparseKernel.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "sparse-gpu-rt/detail/kernels/FoldRows.h"
#include "sparse-gpu/CodeGen/Folds.h"
#include "llvm/Support/xxhash.h"

namespace mlir::sparse_gpu {
namespace {

/// How a team holds one head of an array.
struct Spread {
  Spread(const FoldSpec &spec, const sgpu::Slicing &shape,
         const FoldArray &array)
      : length(shape.width == 1 ? 1 : getPieceLength(spec, array)),
        pieces(static_cast<int>(array.extent) / length),
        lanes(array.isSplit ? shape.lanesAcross : 1),
        vectors((pieces + lanes - 1) / lanes) {}

  int countHeld() const { return length * vectors; }

  int length, pieces, lanes, vectors;
};

class FoldBase : public SparseKernel {
public:
  using Spec = FoldSpec;

  static std::string getSymbol(const Spec &spec, const sgpu::Slicing &,
                               StringRef name) {
    std::string key = llvm::formatv("{0} {1} {2} {3}", spec.input, spec.heads,
                                    spec.indexBytes, spec.scalars.size());
    for (const FoldArray &array : spec.arrays)
      key += llvm::formatv(" {0}x{1}@{2}", array.extent, array.getElement(),
                           array.dims[2]);
    for (Region *formula : spec.formulas)
      key += formula->empty() ? "-" : hashBlock(formula->front(), "");
    return llvm::formatv("{0}_{1}_{2:x-}", spec.name, name,
                         llvm::xxh3_64bits(key));
  }

protected:
  FoldBase(Location loc, StringRef symbol, const Spec &spec,
           const sgpu::Slicing &shape)
      : SparseKernel(loc, symbol, spec, shape), folding(spec) {}

  const FoldSpec &folding;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): a thread is a lane of its team.
class RowsKernel final : public FamilyKernel<sgpu::FoldRows, FoldBase>, Team {
public:
  RowsKernel(Location loc, StringRef symbol, const Spec &spec,
             const Shape &shape)
      : FamilyKernel(loc, symbol, spec, shape),
        Team(static_cast<Emitter &>(*this), spec.input) {}

  static SmallVector<Shape> getShapes(const Spec &spec) {
    int widest = 1;
    for (const FoldArray &array : spec.arrays)
      widest = std::max(widest, getPieceLength(spec, array));
    SmallVector<Shape> shapes;
    auto add = [&](int vectors, int width, int mostInFlight) {
      Shape shape = makeShape(spec, vectors, width, mostInFlight);
      if (llvm::none_of(shapes, [&](const Shape &it) {
            return it.name() == shape.name() ||
                   std::tie(it.lanesAcross, it.width, it.inFlight) ==
                       std::tie(shape.lanesAcross, width, shape.inFlight);
          }))
        shapes.push_back(shape);
    };
    // The first was the fastest on an H200, for heads of 16 and 32 columns.
    add(2, widest, 2);
    add(1, widest, 2);
    add(1, 1, 2);
    return shapes;
  }

  void emit() {
    Vals all = wordParameters(folding.countWords());
    scalars = Vals(ArrayRef(all).take_back(folding.scalars.size()));
    item = loadBalancedItem(in.balance);
    member = lane % shape.lanesAcross;
    heads = folding.heads < 0 ? Val(in.heads) : i32(folding.heads);
    int teams = shape.lanes / shape.lanesAcross;
    head = blockIndex(gpu::Dimension::y) * teams + lane / shape.lanesAcross;
    hasHead = folding.heads > 0 && folding.heads % teams == 0 ? always()
                                                              : head < heads;
    hasRow = (item.row >= 0) & hasHead;
    row = item.row;
    Type pointer = builder.getType<LLVM::LLVMPointerType>(globalSpace);
    for (const FoldArray &array : folding.arrays) {
      const Val *own = &all[array.number * FoldArray::wordCount];
      Spread spread(folding, shape, array);
      Val step = shape.width == 1
                     ? own[3]
                     : constant(i64Type(), getByteSize(array.getElement()));
      Pointer start = {fold<LLVM::IntToPtrOp>(pointer, own[0].value),
                       builder.getI8Type()};
      start = start + head.widen() * own[2];
      if (array.isSplit)
        start = start + (member * spread.length).widen() * step;
      places.push_back({start, own[1], step});
    }
    folding.emit(*this);
  }

private:
  /// The lane's first element of node 0, and the bytes to its neighbours.
  struct Place {
    Pointer start;
    Val pitch, step;
  };

  static Shape makeShape(const Spec &spec, int vectors, int width,
                         int mostInFlight) {
    // A lane holds at least so many elements, or its team's shuffles would take
    // longer than its arithmetic.
    constexpr int leastHeld = 4, threads = 128, spareRegisters = 40;
    Shape shape{{warpSize, vectors, width, mostInFlight, threads, 1, 1}};
    for (const FoldArray &array : spec.arrays) {
      int held =
          vectors * std::max(Spread(spec, shape, array).length, leastHeld);
      while (array.isSplit && shape.lanesAcross < warpSize &&
             int64_t(shape.lanesAcross) * held < array.extent)
        shape.lanesAcross *= 2;
    }
    if (spec.heads >= 0)
      shape.lanes = static_cast<int32_t>(std::clamp<uint64_t>(
          llvm::PowerOf2Ceil(spec.heads * shape.lanesAcross), leastHeld,
          warpSize));

    int state = spec.joinedNumbers, widest = 1,
        bytes = static_cast<int>(getByteSize(spec.input));
    for (const FoldArray *array : spec.joined)
      state += Spread(spec, shape, *array).countHeld();
    for (const FoldArray &array : spec.arrays)
      widest = std::max(widest, Spread(spec, shape, array).countHeld());
    shape.stateBytes = static_cast<int32_t>(llvm::alignTo(state, 4)) * bytes;
    shape.sharedBytes = threads / warpSize * shape.lanes * shape.stateBytes;
    constexpr size_t usualOps = 10;
    int spare = spareRegisters;
    for (Region *formula : spec.formulas)
      if (llvm::range_size(formula->getOps()) > usualOps)
        spare = 2 * spareRegisters;
    // A lane keeps about two of its row's vectors, and two of each entry's.
    auto countRegisters = [&] {
      return spare + (state + 2 * widest * (1 + shape.inFlight)) * bytes / 4;
    };
    constexpr int roomyRegisters = 128, registersPerMultiprocessor = 1 << 16;
    while (shape.inFlight > 1 && countRegisters() > roomyRegisters)
      shape.inFlight /= 2;
    shape.minBlocks =
        std::max(registersPerMultiprocessor / threads / countRegisters(), 1);
    return shape;
  }

  Val hasPiece(const Spread &spread, int vector) {
    return (vector + 1) * spread.lanes <= spread.pieces
               ? always()
               : member + vector * spread.lanes < spread.pieces;
  }

  /// Calls `access(condition, address, count)` for the lane's elements.
  void forEachAccess(Val condition, const FoldArray &array, Val node,
                     function_ref<void(Val, Pointer, size_t)> access) {
    Spread spread(folding, shape, array);
    const Place &place = places[array.number];
    Pointer start = place.start + node.widen() * place.pitch;
    int count =
        static_cast<int>(getPieceSize(array.getElement(), spread.length));
    for (int v = 0; v < spread.vectors; ++v)
      for (int at = 0; at < spread.length; at += count)
        access(condition & hasPiece(spread, v),
               (start + place.step * (v * spread.lanes * spread.length + at))
                   .as(array.getElement()),
               count);
  }

  Vals load(Val condition, const FoldArray &array, Val node) override {
    Vals elements;
    forEachAccess(condition, array, node,
                  [&](Val wanted, Pointer from, size_t count) {
                    for (Val it : loadIf(wanted, from, count))
                      elements.push_back(
                          it.type().isInteger() ? it : it.to(Team::number));
                  });
    return elements;
  }

  void store(Val condition, const FoldArray &array, Val node,
             ArrayRef<Val> elements) override {
    forEachAccess(array.isSplit ? condition : condition & equal(member, 0),
                  array, node, [&](Val wanted, Pointer to, size_t count) {
                    Vals piece;
                    for (Val it : elements.take_front(count))
                      piece.push_back(it.to(to.element));
                    storeIf(wanted, to, piece, Access::Plain);
                    elements = elements.drop_front(count);
                  });
  }

  size_t countHeld(const FoldArray &array) override {
    return Spread(folding, shape, array).countHeld();
  }
  Val holds(const FoldArray &array, size_t element) override {
    Spread spread(folding, shape, array);
    return hasPiece(spread, static_cast<int>(element) / spread.length);
  }
  Val addUp(const FoldArray &array, Val own) override {
    for (int apart = 1; array.isSplit && apart < shape.lanesAcross; apart *= 2)
      own = own + shuffleXor(own, apart);
    return own;
  }

  Entry loadEntry(Val exists, Val at) {
    Entry entry = {exists, loadIndex(exists, csr.columns, at), {}};
    if (!folding.readsPositions)
      return entry;
    Val isMoved = notEqual(
        fold<LLVM::PtrToIntOp>(i64Type(), in.positions.address.value), 0);
    entry.position =
        select(isMoved, loadIndex(exists & isMoved, in.positions, at), at);
    return entry;
  }

  Entry getFirstEntry() override {
    Val begin = loadIndex(hasRow, csr.offsets, row);
    Val end = loadIndex(hasRow, csr.offsets, row + 1);
    return loadEntry(begin < end, begin);
  }

  /// Each step loads the next one's indices first.
  void forEachStep(function_ref<void(ArrayRef<Entry>)> step) override {
    Val length = select(hasHead, item.length, 0);
    std::vector<Var> columns = variables(shape.inFlight, i32(0)),
                     positions = variables(shape.inFlight, i32(0));
    auto fetch = [&](Val first) {
      for (int j = 0; j < shape.inFlight; ++j) {
        Entry next = loadEntry(first + j < length, item.begin + first + j);
        columns[j].set(next.column);
        if (next.position)
          positions[j].set(next.position);
      }
    };
    fetch(i32(0));
    loop(0, warpMaximum(item.length), shape.inFlight, [&](Val first) {
      SmallVector<Entry> entries;
      for (int j = 0; j < shape.inFlight; ++j)
        entries.push_back({first + j < length, columns[j], positions[j]});
      fetch(first + shape.inFlight);
      step(entries);
    });
  }

  Val join(ArrayRef<Var> state, Merge given) override {
    std::vector<Var> padded(state.begin(), state.end());
    while (padded.size() * getByteSize(Team::number) <
           static_cast<size_t>(shape.stateBytes))
      padded.push_back(variable(zero()));
    merger = given;
    return joinItems(in.balance, item, padded) & hasHead;
  }
  void merge(ArrayRef<Var>, ArrayRef<Val> more) override { merger(more); }

  WorkItem item;
  /// The lane's place in its team, and whether that has a head.
  Val member, hasHead;
  SmallVector<Place> places;
  Merge merger;
};

} // namespace

extern const Family<FoldSpec> foldRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
