//===- SparsityProto.cpp - #sparse_gpu.sparsity as XLA's bytes ------------===//

#include "sparse-gpu/IR/SparsityProto.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The field with the number i + 1 is at i.
using Fields = std::array<int64_t, 5>;

std::string sparse_gpu::encodeSparsity(SparsityAttr sparsity) {
  Fields fields = {static_cast<int64_t>(sparsity.getType()),
                   sparsity.getIndex(), sparsity.getDimension(),
                   sparsity.getN(), sparsity.getM()};
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (auto [position, value] : llvm::enumerate(fields))
    if (value != 0)
      writer.add_int64(position + 1, value);
  return bytes;
}

std::string sparse_gpu::encodeDelimitedSparsity(SparsityAttr sparsity) {
  std::string message = encodeSparsity(sparsity), bytes;
  protozero::add_varint_to_buffer(&bytes, message.size());
  return bytes + message;
}

static SparsityAttr refuse(Location loc, const Twine &reason) {
  emitError(loc) << "malformed SparsityDescriptor: " << reason;
  return {};
}

SparsityAttr sparse_gpu::decodeSparsity(Location loc, StringRef bytes) {
  Fields fields = {};
  try {
    protozero::pbf_reader reader(bytes.data(), bytes.size());
    while (reader.next()) {
      // To protobuf, a known number with another wire type is an unknown field.
      if (reader.tag() <= fields.size() &&
          reader.wire_type() == protozero::pbf_wire_type::varint)
        fields[reader.tag() - 1] = reader.get_int32();
      else
        reader.skip();
    }
  } catch (const protozero::exception &error) {
    return refuse(loc, error.what());
  }
  auto [type, index, dimension, n, m] = fields;
  return SparsityAttr::getChecked(
      [loc] { return emitError(loc); }, loc.getContext(),
      symbolizeSparsityType(type).value_or(SparsityType::Invalid), index,
      dimension, n, m);
}

SparsityAttr sparse_gpu::decodeDelimitedSparsity(Location loc,
                                                 StringRef &bytes) {
  const char *next = bytes.begin();
  uint64_t length = 0;
  try {
    length = protozero::decode_varint(&next, bytes.end());
  } catch (const protozero::exception &error) {
    return refuse(loc, error.what());
  }
  StringRef rest = bytes.drop_front(next - bytes.begin());
  if (length > rest.size())
    return refuse(loc, "its length is " + Twine(length) + " but only " +
                           Twine(rest.size()) + " bytes follow");
  SparsityAttr sparsity = decodeSparsity(loc, rest.take_front(length));
  if (sparsity)
    bytes = rest.drop_front(length);
  return sparsity;
}
