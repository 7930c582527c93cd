//===- SparsityProtoTest.cpp - #sparse_gpu.sparsity as XLA's bytes --------===//

#include "IRTest.h"

#include "sparse-gpu/IR/SparsityProto.h"
#include "llvm/ADT/StringExtras.h"

#include <gmock/gmock.h>

using namespace mlir;
using namespace mlir::sparse_gpu;
using llvm::fromHex;
using testing::HasSubstr;

namespace {
struct SparsityProto : IRTest {
  SparsityAttr twoOfFour(int64_t index, int64_t dimension) {
    return SparsityAttr::get(&context, SparsityType::StructuredNM, index,
                             dimension, 2, 4);
  }
  SparsityAttr decode(StringRef hex) {
    return decodeSparsity(b.getLoc(), fromHex(hex));
  }

  std::string error;
  ScopedDiagnosticHandler handler{
      &context, [this](Diagnostic &diagnostic) { error = diagnostic.str(); }};
};
} // namespace

// A field is its number times eight, plus its wire type, and then its value.

TEST_F(SparsityProto, ZerosAreLeftOut) {
  EXPECT_EQ(llvm::toHex(encodeSparsity(twoOfFour(0, 1))), "0801180120022804");
  EXPECT_EQ(llvm::toHex(encodeDelimitedSparsity(twoOfFour(1, 300))),
            "0B0801100118AC0220022804");
  EXPECT_EQ(decode("080120022804"), twoOfFour(0, 0));
}

TEST_F(SparsityProto, UnknownFieldsAreSkippedAndTheLastValueWins) {
  // m = 8; field 6 as bytes; field 3 as a fixed32; field 16; m = 4.
  EXPECT_EQ(decode("2808"
                   "3202AABB"
                   "1D07000000"
                   "800105"
                   "2804"
                   "20020801"),
            twoOfFour(0, 0));
}

TEST_F(SparsityProto, RefusesMalformedBytes) {
  for (StringRef hex :
       {"08", "0880", "0001", "3205AA", "0F", "08FFFFFFFFFFFFFFFFFFFF01"}) {
    error.clear();
    EXPECT_FALSE(decode(hex)) << hex.str();
    EXPECT_THAT(error, HasSubstr("malformed SparsityDescriptor")) << hex.str();
  }
}

TEST_F(SparsityProto, RefusesWhatTheAttributeWould) {
  EXPECT_FALSE(decode(""));
  EXPECT_THAT(error, HasSubstr("must be structured_n_m"));
  EXPECT_FALSE(decode("080118FFFFFFFFFFFFFFFFFF0120022804"));
  EXPECT_THAT(error, HasSubstr("dimension -1 is negative"));
}

TEST_F(SparsityProto, DelimitedMessagesFollowOneAnother) {
  std::string stream = fromHex("06080120022804"
                               "080801100120022804"
                               "050801");
  StringRef rest = stream;
  EXPECT_EQ(decodeDelimitedSparsity(b.getLoc(), rest), twoOfFour(0, 0));
  EXPECT_EQ(decodeDelimitedSparsity(b.getLoc(), rest), twoOfFour(1, 0));
  EXPECT_FALSE(decodeDelimitedSparsity(b.getLoc(), rest));
  EXPECT_THAT(error, HasSubstr("length is 5 but only 2 bytes follow"));
  EXPECT_EQ(rest.size(), 3u);
}
