//===- MaskLaunch.cpp - Choosing and launching a mask's kernels -----------===//
//
// The choice depends on the layouts alone, so there is no plan to keep.
//
//===----------------------------------------------------------------------===//

#include "MaskCall.h"
#include "Runtime/CUDA/Launch.h"
#include "Runtime/Planning/Family.h"

#include <cmath>

using namespace sgpu;
using namespace sgpu::gpu;
using namespace sgpu::masks;
using Filled = NumbersWith<TensorMap>;

/// Whether `holds(stride in bytes)` for the outer dimensions of Q, K, V and
/// their like, and all rows are contiguous and aligned to 16 bytes.
template <typename Test>
static bool allRows(const Call &call, Test holds) {
  for (int role = Queries; role <= ValuesGrad; ++role) {
    const SgpuMaskArray &array = call.arrays[role];
    if (role == LogSums || array.elementBytes == 0)
      continue;
    if (array.strides[3] != 1 ||
        reinterpret_cast<uintptr_t>(array.data) % 16 != 0)
      return false;
    for (int dim = 0; dim < 3; ++dim)
      if (int64_t bytes = array.strides[dim] * array.elementBytes;
          array.sizes[dim] > 1 && (bytes % 16 != 0 || !holds(bytes)))
        return false;
  }
  return true;
}

static TensorMap describe(const SgpuMaskArray &array) {
  std::array<Axis, 4> axes;
  for (size_t dim = 0; dim < axes.size(); ++dim)
    axes[3 - dim] = {array.sizes[dim],
                     array.sizes[dim] > 1 ? array.strides[dim] * 2 : 16};
  return describeToTma(array.data, 2, axes.data(), axes.size(), {side, 128});
}

namespace {
class Launches {
public:
  Launches(CudaDevice &device, const Call &call)
      : device(device), call(call),
        binding(call, call.arrays[Queries].elementBytes == 2 ? sizeof(float)
                                                             : sizeof(double)),
        isAligned(allRows(call, [](int64_t) { return true; })) {
    // The peak of the products must be that of the scores.
    auto scale = static_cast<float>(call.scale);
    if (!isAligned || !std::isnormal(scale) || scale < 0 || call.rows == 0 ||
        call.cols == 0)
      return;
    if (allRows(call,
                [](int64_t bytes) { return bytes > 0 && bytes < 1LL << 40; }))
      wgmma = takeFitting<Wgmma>();
    if (wgmma.empty())
      mma = takeFitting<Mma>();
  }

  std::string_view run() {
    std::string_view family = !wgmma.empty() ? "wgmma"
                              : !mma.empty() ? "mma"
                                             : "rows";
    if (const char *wanted = call.strategy.kernel; wanted && wanted != family)
      fail(SGPU_UNSUPPORTED, "the kernel '", wanted,
           "' cannot take these operands on this GPU");
    if (!wgmma.empty()) {
      arguments.ofQueries = describe(call.arrays[Queries]);
      arguments.ofKeys = describe(call.arrays[Keys]);
      arguments.ofValues = describe(call.arrays[Values]);
      if (call.isGradient())
        arguments.ofOutGrad = describe(call.arrays[OutGrad]);
    }
    for (Pass pass : {Forward, ForQueries, ForBoth})
      if ((pass != Forward) == call.isGradient())
        runPass(pass);
    return family;
  }

private:
  template <typename Family>
  std::vector<Variant<typename Family::Shape>> takeFitting() const {
    auto variants = variantsOf<Family>(call.strategy);
    for (const auto &it : variants)
      if (it.shape.sharedBytes > device.gpu.sharedBytesPerBlock)
        return {};
    return variants;
  }

  void runPass(Pass pass) {
    Arguments<Filled> &common = arguments;
    binding.fill(common, pass);
    auto launch = [&](int32_t variant, auto &given, int64_t height,
                      int64_t each, int32_t threads, int32_t sharedBytes,
                      int64_t most = INT32_MAX) {
      int64_t rows = ownsKeys(pass) ? call.cols : call.rows;
      int64_t blocks = (rows + height - 1) / height * each * call.batch *
                       (ownsKeys(pass) ? call.keyHeads : call.heads);
      device.launch(
          call.strategy.variants[variant].kernel,
          {{std::min(blocks, most), 1, 1}, {threads, 1, 1}, sharedBytes},
          parameters.start(given).data());
    };
    auto launchTiles = [&](const auto &variants, auto &given) {
      for (const auto &[index, shape] : variants)
        if (std::min(shape.pass, ForBoth) == pass) {
          launch(index, given, Step::band, 2 / shape.groups, shape.threads(),
                 shape.sharedBytes);
          common.follows = true;
        }
    };
    launchTiles(wgmma, arguments);
    launchTiles(mma, common);
    int64_t mostBlocks = common.follows && !call.has(Offsets)
                             ? int64_t(4) * device.gpu.multiprocessors
                             : int64_t(1) << 30;
    for (const auto &[index, shape] : variantsOf<Rows>(call.strategy))
      if (shape.pass == pass && (isAligned || !shape.isAligned))
        return launch(index, common, Rows::threads / shape.lanes, 1,
                      Rows::threads, 0, mostBlocks);
    fail(SGPU_UNSUPPORTED, "the program was not compiled for a GPU");
  }

  CudaDevice &device;
  const Call &call;
  Binding binding;
  bool isAligned;
  /// At most one of these has variants.
  std::vector<Variant<Wgmma::Shape>> wgmma;
  std::vector<Variant<Mma::Shape>> mma;
  Wgmma::Arguments<Filled> arguments{};
  Parameters parameters;
};
} // namespace

std::string_view masks::runOnGpu(CudaDevice &device, const Call &call) {
  return Launches(device, call).run();
}
