//===- Padding.h - Wide kernels for rows that are not aligned ---*- C++ -*-===//
//
// Windows and tiles need aligned rows. Whether they gain more than aligned
// copies cost depends on the matrix's statistics, and so is part of a ranking.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "ProductProblem.h"

namespace sgpu::gpu {

/// As `rank`, but with the variants that take only such copies.
Candidates<ProductCall> rankWithPadding(const ProductFamilies &families,
                                        const ProductProblem &problem);

} // namespace sgpu::gpu
