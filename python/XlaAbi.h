//===- XlaAbi.h - What we use of XLA's C interface --------------*- C++ -*-===//
//
// These declarations spare the build a dependency on jaxlib. A test compares
// them with its xla/ffi/api/c_api.h.
//
//===----------------------------------------------------------------------===//

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sgpu::xla {

inline constexpr int32_t majorVersion = 0, minorVersion = 3;
inline constexpr int32_t metadataExtension = 1, instantiating = 0;
inline constexpr int32_t invalidArgument = 3, resourceExhausted = 8,
                         internalError = 13;

struct Error;

/// The start of most structs.
template <typename Whole>
struct Head {
  size_t size = sizeof(Whole);
  void *extension = nullptr;
};

struct Text {
  const char *data;
  size_t size;
};

struct Version {
  Head<Version> head;
  int32_t major, minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
  int64_t stateType;
};

struct Extension {
  size_t size;
  int32_t type;
  void *next;
  /// Only in a `metadataExtension`.
  Metadata *metadata;
};

struct Buffer {
  Head<Buffer> head;
  int32_t type;
  void *data;
  int64_t rank, *sizes;
};

struct Buffers {
  Head<Buffers> head;
  int64_t count;
  void *kinds;
  Buffer **all;
};

/// Ours are strings.
struct Attributes {
  Head<Attributes> head;
  int64_t count;
  void *kinds, *names;
  Text **all;
};

struct ErrorRequest {
  Head<ErrorRequest> head;
  const char *message;
  int32_t code;
};

template <typename Answer>
struct Question {
  Head<Question> head;
  void *context;
  Answer answer;
};

struct TypeInfo {
  Head<TypeInfo> head;
  void (*destroy)(void *);
};

struct TypeRequest {
  Head<TypeRequest> head;
  Text name;
  int64_t *type;
  const TypeInfo *info;
};

struct StateRequest {
  Head<StateRequest> head;
  void *context;
  int32_t stage;
  int64_t *type;
  void *state;
};

struct Api {
  Head<Api> head;
  Version version;
  void *internal;
  Error *(*createError)(ErrorRequest *);
  std::array<void *, 3> forErrorsAndHandlers;
  Error *(*getStream)(Question<void *> *);
  Error *(*registerType)(TypeRequest *);
  void *forUserData;
  Error *(*setState)(StateRequest *);
  Error *(*getState)(StateRequest *);
  std::array<void *, 8> forMemoryAndThreads;
  Error *(*getOrdinal)(Question<int32_t> *);
};

struct Frame {
  Head<Frame> head;
  const Api *api;
  void *context;
  int32_t stage;
  Buffers arguments, results;
  Attributes attributes;
};

} // namespace sgpu::xla
