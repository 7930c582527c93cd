//===- XlaJob.cpp - A program that XLA calls on its buffers ---------------===//

#include "XlaJob.h"

#include <utility>

using namespace sgpu::xla;

Place &Place::get(SgpuDevice kind, int32_t ordinal) {
  // XLA's executables may outlive the statics.
  static auto *mutex = new std::mutex;
  static auto *places = new std::map<std::pair<SgpuDevice, int32_t>, Place>;
  std::lock_guard lock(*mutex);
  auto [found, isNew] = places->try_emplace({kind, ordinal});
  if (isNew)
    found->second.context = sgpuContextCreate(kind, ordinal, 0);
  return found->second;
}

void Pattern::Copy::release(SgpuContext *context) {
  sgpuSpMatDestroy(context, matrix);
  for (void *array : arrays)
    sgpuFree(context, array);
}

Pattern::~Pattern() {
  for (auto &[place, copy] : copies) {
    std::lock_guard lock(place->mutex);
    copy.release(place->context);
    sgpuContextClearError(place->context);
  }
}

SgpuSpMat *Pattern::findOn(Place &place, SgpuSparse form) {
  std::lock_guard lock(mutex);
  if (auto found = copies.find(&place); found != copies.end())
    return found->second.matrix;
  SgpuContext *context = place.context;
  Copy copy;
  for (size_t i = 0; i < indices.size(); ++i) {
    auto bytes = static_cast<int64_t>(indices[i].size());
    sgpuAlloc(context, bytes, &copy.arrays[i]);
    sgpuCopy(context, copy.arrays[i], bytes, indices[i].data(), bytes, bytes,
             1);
  }
  form.outer.data = copy.arrays[0];
  // Each call brings its own values, so nothing reads these.
  form.values = form.inner.data = copy.arrays[1];
  form.valueType = SGPU_F32;
  sgpuSpMatCreate(context, &form, &copy.matrix);
  if (sgpuSpMatCheck(context, copy.matrix, nullptr, nullptr, /*waits=*/1) ==
      SGPU_SUCCESS)
    return (copies[&place] = copy).matrix;
  copy.release(context);
  return nullptr;
}

static void appendMemRef(std::vector<uint64_t> &words, const Buffer &buffer) {
  auto address = reinterpret_cast<uintptr_t>(buffer.data);
  words.insert(words.end(), {address, address, 0});
  words.insert(words.end(), buffer.sizes, buffer.sizes + buffer.rank);
  words.resize(words.size() + buffer.rank);
  uint64_t stride = 1;
  for (int64_t i = 1; i <= buffer.rank; ++i) {
    words[words.size() - i] = stride;
    stride *= buffer.sizes[buffer.rank - i];
  }
}

void Job::run(Place &place, std::vector<const Buffer *> buffers) const {
  SgpuContext *context = place.context;
  std::vector<uint64_t> words;
  SgpuSpMat *matrix = nullptr;
  auto take = [&](size_t at) {
    return std::exchange(buffers.at(at), nullptr)->data;
  };
  if (form && prepared) {
    sgpuSpMatWithValues(context, prepared->findOn(place, *form),
                        form->valueType, take(values), 1, 0, &matrix);
  } else if (form) {
    // XLA reuses addresses, so nothing is kept of this matrix.
    SgpuSparse arrays = *form;
    arrays.outer.data = take(0);
    arrays.inner.data = take(1);
    arrays.values = take(values);
    sgpuSpMatCreate(context, &arrays, &matrix);
    sgpuSpMatCheck(context, matrix, nullptr, nullptr, /*waits=*/0);
  }
  if (form)
    words.push_back(reinterpret_cast<uintptr_t>(matrix));
  for (const Buffer *buffer : buffers)
    if (buffer)
      appendMemRef(words, *buffer);
  SgpuCall *call = nullptr;
  if (sgpuContextStatus(context) == SGPU_SUCCESS)
    sgpuProgramCall(program.get(), context, words.data(), nullptr, &call);
  sgpuCallRelease(call);
  sgpuSpMatDestroy(context, matrix);
}
