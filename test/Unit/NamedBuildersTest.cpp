//===- NamedBuildersTest.cpp - The builders with named setters ------------===//

#include "IRTest.h"

#include "sparse-gpu/IR/Builders.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

using NamedBuilders = IRTest;

TEST_F(NamedBuilders, FieldsComeInAnyOrder) {
  Value a = value(csr("4x8")), c = value(csr("8x8")), size = value("index");
  auto created = build<SpGEMMCreateDescrOp>(b, b.getLoc()).async().create();
  auto step = build<SpGEMMWorkEstimationOrComputeOp>(b, b.getLoc())
                  .kind(SpGEMMKind::Compute)
                  .spmatC(c)
                  .desc(created.getDesc())
                  .spmatA(a)
                  .modeA(Mode::Transpose)
                  .spmatB(a)
                  .buffer(value("memref<?xi8>"))
                  .bufferSz(size)
                  .computeType(b.getF32Type())
                  .asyncDependencies(created.getAsyncToken())
                  .create();
  EXPECT_EQ(step.getSpmatC(), c);
  EXPECT_EQ(step.getBufferSz(), size);
  EXPECT_EQ(step.getKind(), SpGEMMKind::Compute);
  EXPECT_EQ(step.getModeA(), Mode::Transpose);
  EXPECT_EQ(step.getModeB(), Mode::NonTranspose);
  EXPECT_EQ(step.getAsyncDependencies().size(), 1u);
  EXPECT_FALSE(step.getAsyncToken());
}

TEST_F(NamedBuilders, OptionalOperandsKeepTheirPlaces) {
  Value beta = value("f32");
  auto spmm = build<SpMMOp>(b, b.getLoc())
                  .spmatA(value(csr("4x8")))
                  .dnmatB(dense("8x2"))
                  .dnmatC(dense("4x2"))
                  .alpha(Value())
                  .beta(beta)
                  .deterministic()
                  .kernel("rows")
                  .async()
                  .create();
  EXPECT_FALSE(spmm.getAlpha());
  EXPECT_EQ(spmm.getBeta(), beta);
  EXPECT_TRUE(spmm.getDeterministic());
  EXPECT_EQ(spmm.getKernel(), "rows");
  EXPECT_FALSE(spmm.getAlg());
  EXPECT_TRUE(spmm.getAsyncToken());
}

TEST_F(NamedBuilders, AResultTypeThatIsNotFixedIsAField) {
  auto dot = build<DotOp>(b, b.getLoc())
                 .lhs(value("tensor<8x16xf16>"))
                 .rhs(value("tensor<4x8xf16>"))
                 .meta(value("tensor<4x1xi16>"))
                 .sparsity(SparsityAttr::get(
                     &context, SparsityType::StructuredNM, 1, 1, 2, 4))
                 .lhsContractingDims({1})
                 .rhsContractingDims({1})
                 .resultType(type("tensor<8x4xf32>"))
                 .create();
  EXPECT_EQ(dot.getType(), type("tensor<8x4xf32>"));
  EXPECT_TRUE(dot.getLhsBatchingDims().empty());
}
