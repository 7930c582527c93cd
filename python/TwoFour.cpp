//===- TwoFour.cpp - The runtime's functions on weights, for Python -------===//

#include "Context.h"
#include "sparse-gpu-rt/MmaConfigs.h"
#include "sparse-gpu-rt/PackedBytes.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace sgpu::python;

namespace {

/// An address, an SgpuType, sizes and strides.
using View =
    std::tuple<uintptr_t, int, std::vector<int64_t>, std::vector<int64_t>>;

SgpuView toView(const View &view) {
  const auto &[address, type, sizes, strides] = view;
  if (sizes.size() != strides.size())
    throw nb::value_error("a view needs a stride for each size");
  return {pointerTo(address), static_cast<SgpuType>(type),
          static_cast<int32_t>(sizes.size()), sizes.data(), strides.data()};
}

/// By chip: its instructions, and their description.
nb::dict listMmaConfigs() {
  nb::dict tables;
  for (size_t index = 0; index < sgpu::chipNames.size(); ++index) {
    auto chip = static_cast<sgpu::Chip>(index);
    nb::list rows;
    for (const sgpu::MmaConfig &it : sgpu::getMmaConfigs(chip))
      rows.append(nb::make_tuple(sgpu::nameOf(it.component),
                                 sgpu::nameOf(it.result), it.m, it.n, it.k));
    tables[nameOf(chip)] = nb::make_tuple(rows, describeMmaConfigs(chip));
  }
  return tables;
}

} // namespace

void sgpu::python::bindTwoFour(nb::module_ &module,
                               nb::class_<Context> &context) {
  module.def("mma_configs", listMmaConfigs);
  module.def("set_cusparselt_fallback", [](const nb::bytes &path) {
    sgpuSetCusparseLtFallback(path.c_str());
  });
  context.def("prune", [](const Context &self, int64_t dimension,
                          const View &dense, const View &out) {
    std::array views = {toView(dense), toView(out)};
    self.call(sgpuPrune, dimension, &views[0], &views[1]);
  });
  context.def("compress", [](const Context &self, int64_t dimension,
                             const View &dense, const View &values,
                             const View &meta) {
    std::array views = {toView(dense), toView(values), toView(meta)};
    self.call(sgpuCompress, dimension, &views[0], &views[1], &views[2]);
  });
  context.def("pack", [](const Context &self, int batch, int contracting,
                         const View &values, const View &meta) {
    std::array views = {toView(values), toView(meta)};
    return self.own(sgpuPackedDestroy, sgpuPack, batch, contracting, &views[0],
                    &views[1]);
  });
  context.def("pack_dense", [](const Context &self, int batch, int contracting,
                               int packing, int block, const View &dense) {
    SgpuView view = toView(dense);
    return self.own(sgpuPackedDestroy, sgpuPackDense, batch, contracting,
                    static_cast<SgpuPacking>(packing), block, &view);
  });
  context.def("unpack",
              [](const Context &self, uintptr_t weights, const View &out) {
                SgpuView view = toView(out);
                self.call(sgpuUnpack, pointerTo<SgpuPacked>(weights), &view);
              });
  context.def("borrow_packed", [](const Context &self, int type, int64_t rows,
                                  int64_t cols, uintptr_t bytes, int64_t size,
                                  int packing, int unit) {
    auto element = static_cast<SgpuType>(type);
    std::array sizes = {rows, cols};
    // A matrix, with no batch, whose columns are contracted.
    SgpuPackedInfo info = {
        element, 2, 0, 1, sizes.data(), size, static_cast<SgpuPacking>(packing),
        unit};
    return self.own(sgpuPackedDestroy, sgpuPackedBorrow, &info,
                    pointerTo(bytes));
  });
  context.def("get_packed", [](const Context &self, uintptr_t weights) {
    SgpuPackedInfo info{};
    self.query(sgpuPackedGet, pointerTo<SgpuPacked>(weights), &info);
    void *bytes = nullptr;
    self.query(sgpuPackedGetBytes, pointerTo<SgpuPacked>(weights), &bytes);
    return std::tuple(static_cast<int>(info.type),
                      std::vector(info.sizes, info.sizes + info.rank),
                      std::tuple(info.batchRank, info.contractingRank),
                      addressOf(bytes), info.bytes,
                      static_cast<int>(info.packing), info.unit);
  });
}
