//===- SparseKernel.cpp - What the CSR kernel families share --------------===//

#include "SparseKernel.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sgpu::Item;

static std::string spell(Type element) {
  auto pair = dyn_cast<VectorType>(element);
  return llvm::formatv(pair ? "c{0}" : "{0}",
                       pair ? pair.getElementType() : element);
}

std::string SparseKernel::getSymbol(const Spec &spec,
                                    const sgpu::Slicing &shape,
                                    StringRef name) {
  std::string symbol =
      llvm::formatv("{0}_{1}_{2}_{3}_i{4}{5}{6}{7}", sgpu::nameOf(spec.product),
                    name, spell(spec.input), spell(spec.output),
                    8 * spec.indexBytes, shape.exact ? "_exact" : "",
                    spec.hasAlpha ? "_alpha" : "", spec.hasBeta ? "_beta" : "");
  if (spec.hasDot)
    symbol += "_dot";
  if (shape.narrowBytes)
    symbol += "_n" + std::to_string(spec.n);
  if (spec.reduce != Reduction::Sum)
    symbol += "_" + stringifyReduction(spec.reduce).str();
  if (spec.multiply)
    symbol += "_m" + hashBlock(*spec.multiply);
  return spec.epilogue ? symbol + "_e" + spec.epilogue->getKey() : symbol;
}

SparseKernel::SparseKernel(Location loc, StringRef symbol, const Spec &spec,
                           const sgpu::Slicing &shape)
    : KernelBuilder(loc, symbol, shape.threads, shape.minBlocks), spec(spec),
      shape(shape), number(getComputeType(
                        spec.input.isInteger(8) ? spec.output : spec.input)),
      thread(threadIndex()), block(blockIndex()), group(thread / shape.lanes),
      lane(thread % shape.lanes), arithmetic{*this, spec, number} {}

gpu::GPUModuleOp SparseKernel::finish() {
  if (shape.waits && !hasAwaited)
    llvm::reportFatalInternalError("a kernel has not called awaitOperands");
  return KernelBuilder::finish();
}

Val SparseKernel::storeResults(Val condition, Pointer to, Val row, Val column,
                               ArrayRef<Val> sums, Val downwards) {
  ProductArithmetic::Context context = {csr.alpha, csr.beta, {},         {}, {},
                                        {},        words,    globalSpace};
  if (spec.reduce == Reduction::Mean || spec.zeroesEmptyRows()) {
    Val end = loadIndex(condition, csr.offsets, row + 1);
    context.length = end - loadIndex(condition, csr.offsets, row);
  }
  if (spec.epilogue) {
    context.row = minimum(maximum(row, 0), csr.rows - 1);
    column = firstColumn +
             (spec.sparseResult ? column : select(inside(column), column, 0));
  }
  size_t size = getPieceSize(to.element, sums.size());
  Val last;
  for (size_t first = 0; first < sums.size(); first += size, to = to + size) {
    SmallVector<Val> results(sums.slice(first, size)), old(size);
    if (spec.showsOld())
      old = loadIf(condition, to, size, Access::Plain);
    else if (spec.hasBeta)
      old = loadIf(condition & arithmetic.differs(csr.beta, 0), to, size,
                   Access::Plain);
    for (auto [i, result] : llvm::enumerate(results)) {
      context.old = old[i];
      context.column = spec.epilogue ? column + (first + i) : column;
      if (spec.epilogue && downwards) {
        context.row = row + downwards * (first + i);
        context.column = context.column - downwards * (first + i);
      }
      result = arithmetic.finish(result, context);
    }
    // A vector's results are few and scattered, and better merged in the cache.
    storeIf(condition, to, results,
            spec.vectorResult ? Access::Plain : Access::Streaming);
    last = results.back();
  }
  return last;
}

// --- The plan and the operands ---

static WorkItem unpack(ArrayRef<Val> words) {
  return {words[0],
          words[1],
          words[2] & ((1 << Item::lengthBits) - 1),
          words[2] >> Item::lengthBits,
          words[3] & ((1 << Item::partBits) - 1),
          words[3] >> Item::partBits,
          words[3]};
}

WorkItem SparseKernel::loadItem(Val position) {
  return unpack(loadWords(always(), csr.items, position, 4));
}

WorkItem SparseKernel::loadBalancedItem(const Balance &balance) {
  Val listed = block < balance.itemBlocks;
  Val emptyPosition = (block - balance.itemBlocks) * shape.groups() + group;
  SmallVector<Val> words = loadWords(listed, csr.items, itemIndex(), 4);
  words[0] =
      words[0] | loadWord(negate(listed), balance.emptyRows, emptyPosition);
  return unpack(words);
}

Pointer SparseKernel::at(const Matrix &matrix, Type element, Val row, Val col) {
  // The column goes first, since it rarely changes within a loop.
  Pointer column = matrix.values.as(element) +
                   (shape.takesStrides() ? col * matrix.colStride : col);
  return (column.as(builder.getI8Type()) + row.widen() * matrix.pitch.widen())
      .as(element);
}

SmallVector<Val> SparseKernel::loadSlice(Val condition, const Matrix &matrix,
                                         Val row, Val first, Access access) {
  Pointer piece = at(matrix, spec.input, row, pieceColumn(first, 0));
  Val step = shape.takesStrides() ? matrix.colStride * shape.lanes
                                  : i32(shape.lanes) * shape.width;
  SmallVector<Val> elements;
  // A narrow kernel knows its width, and so the vectors that every slice has.
  int64_t whole = shape.narrowBytes ? ((spec.n - 1) % shape.slice() + 1) /
                                          (int64_t(shape.lanes) * shape.width)
                                    : 0;
  for (int v = 0; v < shape.vectors; ++v)
    elements.append(loadIf(
        v < whole ? condition : condition & inside(pieceColumn(first, v)),
        piece + step * v, shape.width, access));
  return elements;
}

void SparseKernel::storeSlice(Val condition, Val row, ArrayRef<Var> sums) {
  for (int v = 0; v < shape.vectors; ++v)
    storeAt(condition, row, pieceColumn(blockColumn(), v),
            read(sums.slice(size_t(v) * shape.width, shape.width)));
}

void SparseKernel::copyRows(Pointer to, const Matrix &matrix, int rows,
                            Val firstRow, Val firstColumn) {
  int pieces = shape.lanes * shape.vectors;
  Val count = minimum(csr.cols - firstRow, rows) * pieces;
  loop(thread, count, shape.threads, [&](Val piece) {
    Val column = firstColumn + piece % pieces * shape.width,
        exists = inside(column);
    copyAsync(to + piece * shape.width,
              at(matrix, spec.input, firstRow + piece / pieces,
                 select(exists, column, 0)),
              16, select(exists, i32(16), 0));
  });
}

Val SparseKernel::stagedRow(Val row) {
  Val base = fold<LLVM::PtrToIntOp>(i32Type(), shared(number));
  return base + row * (shape.lanes * shape.vectors * 16);
}

SmallVector<Val> SparseKernel::loadStaged(Val address) {
  SmallVector<Val> elements;
  for (int v = 0; v < shape.vectors; ++v)
    elements.append(loadIf(
        always(), {address + lane * 16 + v * shape.lanes * 16, spec.input},
        shape.width, Access::Plain));
  return elements;
}

// --- Products of dense rows ---

Var SparseKernel::reduceTransposing(ArrayRef<Var> sums, int stride) {
  for (size_t half = sums.size() / 2; half > 0; half /= 2) {
    int distance = static_cast<int>(half) * stride;
    Val upper = notEqual(lane & distance, 0);
    for (size_t i = 0; i < half; ++i) {
      Val other = shuffleXor(select(upper, sums[i], sums[i + half]), distance);
      sums[i].set(select(upper, sums[i + half], sums[i]));
      add(sums[i], other);
    }
  }
  return sums[0];
}

Var SparseKernel::multiplyWindow(ArrayRef<SmallVector<Val>> left,
                                 ArrayRef<SmallVector<Val>> right) {
  using sgpu::windowRows;
  std::vector<Var> products;
  for (ArrayRef<Val> other : right) {
    auto sums = variables(windowRows, zero());
    for (int q = 0; q < windowRows; ++q)
      accumulateDot(sums[q], left[q], other);
    for (int half = windowRows / 2; half > 0; half /= 2)
      for (int q = 0; q < half; ++q)
        add(sums[q], shuffleXor(sums[q + half], half));
    products.push_back(sums[0]);
  }
  return reduceTransposing(products, windowRows);
}

// --- Shared rows ---

/// Leaves the sums of each run of `lanes` threads in the run's first group.
void SparseKernel::joinGroups(Val lanes, ArrayRef<Var> sums) {
  for (int distance = shape.lanes; distance < warpSize; distance *= 2) {
    SmallVector<Val> more;
    for (Var sum : sums) {
      Val other = shuffleXor(sum, distance);
      more.push_back(select(distance < lanes, other, identity()));
    }
    merge(sums, more);
  }
  auto areaOf = [&](Val warp) {
    return PartialSums{*this,
                       shared(number) + warp * (shape.lanes * sums.size()),
                       lane, shape.lanes};
  };
  Val warp = thread / warpSize;
  when((lanes > warpSize) & (thread % warpSize < shape.lanes),
       [&] { areaOf(warp).store(sums); });
  barrier();
  when((thread & (lanes - 1)) < shape.lanes, [&] {
    loop(1, lanes / warpSize, 1, [&](Val other) {
      merge(sums, areaOf(warp + other).load(sums.size()));
    });
  });
}

Val SparseKernel::joinItems(const Balance &balance, const WorkItem &item,
                            ArrayRef<Var> sums) {
  const Split &split = balance.split;
  Val lanes = shape.lanes << item.extra;
  Var holds =
      variable((item.row >= 0) & ((thread & (lanes - 1)) < shape.lanes));
  when(block < balance.joinedBlocks, [&] {
    joinGroups(lanes, sums);
    when(block < split.splitBlocks, [&] {
      auto areaOf = [&](Val part) {
        return getPartials(split, item, part, lane, shape.lanes, sums.size());
      };
      when(equal(group, 0), [&] { areaOf(item.part).store(sums); });
      Val last = getSum(split, item).arriveLast();
      holds.set(holds & last);
      when(last, [&] {
        for (Var sum : sums)
          sum.set(identity());
        loop(group, item.parts, shape.groups(),
             [&](Val part) { merge(sums, areaOf(part).load(sums.size())); });
        joinGroups(lanes, sums);
      });
    });
  });
  return holds;
}

Val SparseKernel::joinBlocks(const Split &split, const WorkItem &item,
                             ArrayRef<Var> sums) {
  auto areaOf = [&](Val part) {
    return getPartials(split, item, part, thread, shape.threads, sums.size());
  };
  auto join = [&] { return getSum(split, item).join(sums, item.part, areaOf); };
  return valueIf(item.parts > 1, join, always());
}
