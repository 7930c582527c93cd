//===- BuildersTest.cpp - The ops' short C++ builders ---------------------===//

#include "IRTest.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

using Builders = IRTest;

TEST_F(Builders, CreateCsrTakesConstantSizesIntoItsType) {
  Value indices = value("memref<?xi64>"), values = value("memref<?xf32>");
  Value four = arith::ConstantIndexOp::create(b, 4);
  Value a =
      CreateCsrOp::create(b, four, value("index"), indices, indices, values)
          .getSpmat();
  EXPECT_EQ(a.getType(), type(csr("4x?")));
  EXPECT_EQ(
      SetCsrPointersOp::create(b, a, indices, indices, values).getValues(),
      values);
  EXPECT_EQ(SpMatGetSizeOp::create(b, a)->getNumResults(), 3u);
  EXPECT_FALSE(DestroySpMatOp::create(b, a).getAsyncToken());
}

TEST_F(Builders, DenseDescriptorsTakeTheMemRefsShape) {
  Value matrix =
      CreateDnMatOp::create(b, value("memref<?x8xf16, strided<[16, 1]>>"))
          .getDescriptor();
  Value vector =
      CreateDnVecOp::create(b, value("memref<3xf64>")).getDescriptor();
  EXPECT_EQ(matrix.getType(), type("!sparse_gpu.dn_mat<?x8xf16>"));
  EXPECT_EQ(vector.getType(), type("!sparse_gpu.dn_vec<3xf64>"));
  DestroyDnMatOp::create(b, matrix);
  DestroyDnVecOp::create(b, vector);
}

TEST_F(Builders, ProductsTakeEitherScalar) {
  Value a = value(csr("2x3")), scalar = value("f32");
  auto spmm = SpMMOp::create(b, a, dense("3x4"), dense("2x4"));
  EXPECT_FALSE(spmm.getAlpha() || spmm.getBeta());
  EXPECT_EQ(spmm.getModeA(), Mode::NonTranspose);

  auto spmv = SpMVOp::create(b, a, value("!sparse_gpu.dn_vec<3xf32>"),
                             value("!sparse_gpu.dn_vec<2xf32>"), scalar);
  EXPECT_EQ(spmv.getAlpha(), scalar);
  EXPECT_FALSE(spmv.getBeta());

  auto sddmm =
      SDDMMOp::create(b, dense("2x5"), dense("5x3"), a, Value(), scalar);
  EXPECT_FALSE(sddmm.getAlpha());
  EXPECT_EQ(sddmm.getBeta(), scalar);
}

TEST_F(Builders, AddingADependencyKeepsTheOtherOperands) {
  Value a = value(csr("2x3")), beta = value("f32");
  auto spmm = SpMMOp::create(b, a, dense("3x4"), dense("2x4"), Value(), beta);
  b.setInsertionPoint(spmm);
  cast<gpu::AsyncOpInterface>(*spmm).addAsyncDependency(
      value("!gpu.async.token"));
  EXPECT_EQ(spmm.getAsyncDependencies().size(), 1u);
  EXPECT_EQ(spmm->getOperand(1), a);
  EXPECT_EQ(spmm.getBeta(), beta);
}

TEST_F(Builders, SpGEMMInfersItsShapeThroughTheModes) {
  Value a = value(csr("2x3")), other = value(csr("?x2"));
  EXPECT_EQ(SpGEMMOp::create(b, other, a).getSpmatC().getType(),
            type(csr("?x3")));
  EXPECT_EQ(SpGEMMOp::create(b, a, other, Mode::Transpose, Mode::Transpose)
                .getSpmatC()
                .getType(),
            type(csr("3x?")));
}

TEST_F(Builders, SpGEMMSteps) {
  Value a = value(csr("2x2")), c = value(csr("2x2"));
  Value desc = SpGEMMCreateDescrOp::create(b).getDesc();
  auto step = SpGEMMWorkEstimationOrComputeOp::create(
      b, desc, a, a, c, value("index"), value("memref<?xi8>"),
      SpGEMMKind::Compute, b.getF32Type());
  EXPECT_EQ(step.getKind(), SpGEMMKind::Compute);
  EXPECT_EQ(SpGEMMCopyOp::create(b, desc, a, a, c, b.getF32Type()).getSpmatC(),
            c);
  SpGEMMDestroyDescrOp::create(b, desc);
}

TEST_F(Builders, DotIsAMatrixProductWithASparseLeftOperand) {
  auto dot =
      DotOp::create(b, value("tensor<5x8xf16>"), value("tensor<16x?xf16>"),
                    value("tensor<5x1xi16>"), b.getF32Type());
  EXPECT_EQ(dot.getType(), type("tensor<5x?xf32>"));
  EXPECT_EQ(dot.getSparsity().getIndex(), 0);
  EXPECT_EQ(dot.getSparsity().getDimension(), 1);
}
