//===- SolveLevelsPlan.cpp - Planning the generated triangular solve ------===//

#include "Levels.h"
#include "Runtime/CUDA/Launch.h"
#include "SolveCall.h"

namespace sgpu::gpu {
namespace {
using solves::Levels;

class LevelsPlan final : public Plan<SolveCall> {
public:
  LevelsPlan(CudaDevice &device, const SolveCall &call,
             Variant<Levels::Shape> variant)
      : variant(variant),
        ranking(getRanking(device, *call.view, call.triangle.lower)),
        slices((call.x.cols - 1) / variant.shape.width + 1),
        state(device, checkedSize(call.x.rows * slices * variant.shape.width,
                                  bytesOf(call.x.type), ticketBytes)) {
    device.note("solve: ", ranking->levels, " levels");
  }

  void run(CudaDevice &device, const SolveCall &call) override {
    auto describe = [](const Dense &it) {
      return solves::StridedArguments<Numbers>{it.values, it.rowStride(),
                                               it.colStride()};
    };
    arguments = {ranking->turns.get(),
                 ranking->rows.get(),
                 ranking->dependencies.get(),
                 call.csr.values,
                 state.get(),
                 state.get<char>() + ticketBytes,
                 describe(call.b),
                 describe(call.x),
                 static_cast<uint32_t>(ranking->numTurns),
                 static_cast<uint32_t>(call.x.rows),
                 static_cast<uint32_t>(call.x.cols),
                 call.triangle.unitDiagonal,
                 call.conjugateB,
                 call.alpha};
    const Levels::Shape &shape = variant.shape;
    int64_t blocks = (ranking->numTurns - 1) / (shape.threads / 32) + 1;
    setAllBits(device, state);
    launchKernel(
        device.stream, call.strategy.variants[variant.index].kernel,
        {{blocks * slices, 1, 1}, {shape.threads, 1, 1}, shape.sharedBytes}, {},
        parameters.start(arguments).data());
  }
  int64_t bytes() const override { return ranking->bytes() + state.size(); }

private:
  /// A cache line of its own.
  static constexpr int64_t ticketBytes = 128;

  Variant<Levels::Shape> variant;
  std::shared_ptr<const Ranking> ranking;
  int64_t slices;
  Buffer state;
  Levels::Arguments<Numbers> arguments{};
  Parameters parameters;
};

struct LevelsFamily final : SolveFamily {
  constexpr LevelsFamily() noexcept : SolveFamily(SGPU_BACKEND_GENERATED) {}

  void offer(const SolveCall &problem,
             Candidates<SolveCall> &all) const override {
    if (!canRank(problem.csr))
      return;
    for (const auto &variant : variantsOf<Levels>(problem.strategy)) {
      const Levels::Shape &shape = variant.shape;
      bool fits = (shape.width > 1) == (problem.x.cols > 4);
      all.push_back(
          {shape.name(), shape.name(), Levels::id, favoured + !fits, true,
           [variant](CudaDevice &device, const SolveCall &call) {
             return std::make_unique<LevelsPlan>(device, call, variant);
           }});
    }
  }
};
} // namespace

SGPU_DEFINE_LISTED(SolveFamily, levelsSolve, LevelsFamily());

} // namespace sgpu::gpu
