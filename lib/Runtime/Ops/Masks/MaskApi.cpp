//===- MaskApi.cpp - Checking masked attention, and running it on the host ===//

#include "MaskCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"

#include <algorithm>

using namespace sgpu;
using namespace sgpu::masks;

static Strided toStrided(const SgpuMaskArray &array, int role) {
  Strided strided = {static_cast<char *>(array.data),
                     SGPU_I8,
                     static_cast<int>(descriptions[role].letters.size()),
                     static_cast<int>(array.elementBytes),
                     {},
                     {}};
  std::copy_n(array.sizes, strided.rank, strided.sizes);
  std::copy_n(array.strides, strided.rank, strided.strides);
  return strided;
}

void masks::checkArrays(const SgpuMaskArray *arrays, Sizes sizes,
                        Role firstResult, Role lastResult) {
  for (int role = 0; role < numRoles; ++role)
    if (arrays[role].elementBytes != 0)
      std::copy_n(arrays[role].sizes, descriptions[role].letters.size(),
                  sizes[role].begin());
  require(checkSizes(sizes));
  for (int role = 0; role < numRoles; ++role) {
    Strided array = toStrided(arrays[role], role);
    if (array.elementBytes == 0 || array.count() == 0)
      continue;
    if (!array.data ||
        reinterpret_cast<uintptr_t>(array.data) % array.elementBytes != 0)
      refuse(descriptions[role].name,
             " is null, or not aligned to its elements");
    if (role >= Bitmaps && role <= Indices)
      requireContiguous(arrays[role], static_cast<Role>(role));
    if (role < firstResult || role > lastResult)
      continue;
    refuseSelfOverlap(array);
    for (int other = 0; other < numRoles; ++other)
      if (other != role && arrays[other].elementBytes != 0)
        refuseOverlap(toStrided(arrays[other], other), array);
  }
  if (arrays[Indices].sizes[0] > INT32_MAX)
    refuse("a mask must have under 2^31 indices, not ",
           arrays[Indices].sizes[0]);
}

void masks::requireContiguous(const SgpuMaskArray &array, Role role) {
  int64_t packed = 1;
  for (size_t dim = descriptions[role].letters.size(); dim-- > 0;) {
    if (array.sizes[dim] > 1 && array.strides[dim] != packed)
      refuse(descriptions[role].name, " must be contiguous, but stride ", dim,
             " is ", array.strides[dim]);
    packed *= array.sizes[dim];
  }
}

Binding::Binding(const Call &call, int64_t numberBytes)
    : call(call), lists(call),
      padded(static_cast<int32_t>(lists.sides[0].bands * Step::band)) {
  if (!call.isGradient())
    return;
  int64_t heads = int64_t(call.batch) * call.heads;
  summaries = call.device.scratch(Scratch::Partials,
                                  checkedSize(heads * padded, 2 * numberBytes));
  if (!call.has(Offsets) || numberBytes != sizeof(float))
    return;
  // K's gradient is written only by the next pass.
  centres = call.arrays[KeysGrad];
  if (call.keyHeads == call.heads && call.cols >= call.rows)
    return;
  int64_t depth = centres.sizes[3], head = call.rows * depth;
  roomForCentres = call.device.scratch(
      Scratch::First, checkedSize(heads * head, centres.elementBytes));
  centres = {roomForCentres.memory,
             centres.elementBytes,
             {call.batch, call.heads, call.rows, depth},
             {call.heads * head, head, depth, 1}};
}

static void runOnHost(const Call &call) {
  if (!call.strategy.hostLoops)
    fail(SGPU_UNSUPPORTED, "the program was not compiled for the host");
  call.device.note("masked_attention: host loops");
  Binding binding(call, sizeof(double));
  for (Pass pass : {Forward, ForQueries, ForBoth}) {
    if ((pass != Forward) != call.isGradient())
      continue;
    Arguments<NumbersWith<void>> arguments;
    binding.fill(arguments, pass);
    std::vector<int64_t> words = {pass};
    forEachParameter(arguments, [&](auto member) {
      if constexpr (std::is_pointer_v<decltype(member)>)
        words.push_back(reinterpret_cast<intptr_t>(member));
      else
        words.push_back(member);
    });
    call.strategy.hostLoops(words.data());
  }
}

SgpuStatus sgpuMaskedAttention(SgpuContext *context,
                               const SgpuStrategy *strategy,
                               const SgpuMaskArray *arrays,
                               const int64_t *before, const int64_t *after,
                               const double *scale, const double *dropout) {
  return guard(context, [&](Device &device) {
    deref(arrays, "the arrays");
    bool isGradient = arrays[OutGrad].elementBytes != 0;
    checkArrays(arrays, describeMask({-1, -1, -1, -1}),
                isGradient ? QueriesGrad : Out,
                isGradient ? ValuesGrad : LogSums);
    if (dropout && !(*dropout >= 0 && *dropout <= 1))
      refuse("the dropout must be from 0 to 1, not ", *dropout);
    const int64_t *ofQueries = arrays[Queries].sizes,
                  *ofKeys = arrays[Keys].sizes;
    int64_t rows = ofQueries[2], cols = ofKeys[2];
    int64_t heads =
        checkedSize(ofQueries[0], std::max(ofQueries[1], ofKeys[1]));
    if (heads == 0 || rows + cols == 0)
      return;
    if (ofQueries[1] == 0)
      refuse("Q has 0 heads, but K has ", ofKeys[1]);
    if (checkedSize(heads, std::max(rows, cols)) > INT32_MAX)
      refuse("there must be under 2^31 rows in all heads, not ",
             heads * std::max(rows, cols));
    // Past these, a window holds all pairs or none.
    auto bound = [&](const int64_t *reach, int64_t sign) {
      int64_t far = rows + cols;
      return static_cast<int32_t>(std::clamp(
          cols - rows + sign * (reach ? std::clamp(*reach, -far, far) : far),
          -rows, cols));
    };
    Call call = {device,
                 deref(strategy, "the strategy"),
                 arrays,
                 static_cast<int32_t>(ofQueries[0]),
                 static_cast<int32_t>(ofQueries[1]),
                 static_cast<int32_t>(ofKeys[1]),
                 static_cast<int32_t>(rows),
                 static_cast<int32_t>(cols),
                 bound(before, -1),
                 bound(after, 1),
                 scale ? *scale : 1,
                 dropout ? *dropout : 0};
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return device.note("masked_attention: ", runOnGpu(*cuda, call));
    runOnHost(call);
  });
}
