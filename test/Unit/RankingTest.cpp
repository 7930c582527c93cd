//===- RankingTest.cpp - Which candidate each op would run first ----------===//
//
// Costs are pure functions, so these tests need no GPU. They rank the variants
// that today's compiler emits. tools/record_sweeps.py describes the sweeps.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Ops/Attention/AttentionFamily.h"
#include "Runtime/Ops/Csr/Layouts.h"
#include "Runtime/Ops/Csr/Padding.h"
#include "Runtime/Ops/Dot/DotFamily.h"
#include "Runtime/Ops/SDDMM/SDDMM.h"
#include "Runtime/Ops/SpMM/SpMM.h"
#include "mlir/AsmParser/AsmParser.h"
#include "sparse-gpu/CodeGen/Attention.h"
#include "sparse-gpu/CodeGen/Dot.h"

#include <fstream>
#include <gmock/gmock.h>
#include <list>

using namespace sgpu;
namespace compiler = mlir::sparse_gpu;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Not;
using testing::StartsWith;

namespace {
constexpr gpu::GpuDescription h100 = {132, int64_t(80) << 30, 232'448};

/// A call on row-major operands. For the dot, the matrix is the weights.
struct Case {
  std::string op;
  SgpuType type;
  int64_t n;
  gpu::MatrixStatistics matrix;
  SgpuStrategy strategy{};
  bool rowMajor = true;
};

/// The kernels that the compiler gives a case, without their code.
class Kernels {
public:
  template <typename Spec>
  SgpuStrategy attach(SgpuStrategy strategy,
                      const compiler::Families<Spec> &families,
                      const Spec &spec) {
    for (const auto &family : families)
      for (compiler::Variant &variant : family.getVariants(spec))
        variants.push_back(
            {{},
             family.id,
             shapes.emplace_back(std::move(variant.shape)).data()});
    strategy.variants = variants.data();
    strategy.numVariants = static_cast<int32_t>(variants.size());
    return strategy;
  }

private:
  std::list<llvm::SmallVector<int32_t>> shapes;
  std::vector<SgpuVariant> variants;
};

class RankingTest : public testing::Test {
protected:
  using Names = std::vector<std::string>;

  Names rank(const Case &it) {
    if (it.op == "dot")
      return rankDot(it);
    return it.op == "attention" ? rankAttention(it) : rankProduct(it);
  }
  std::string choose(const Case &it) { return rank(it).at(0); }

private:
  template <typename Candidates>
  static Names namesOf(const Candidates &candidates) {
    Names names;
    for (const auto &candidate : candidates)
      names.push_back(candidate.name);
    return names;
  }

  mlir::Type typeOf(SgpuType type) {
    return mlir::parseType(nameOf(type), &context);
  }
  static Dense denseOf(const Case &it, int64_t rows) {
    return {it.type, nullptr,     rows,
            it.n,    it.rowMajor, it.rowMajor ? it.n : rows};
  }

  template <typename Spec>
  Spec specOf(const Case &it) {
    Spec spec{};
    spec.chip = Chip::SM90a;
    spec.input = spec.output = typeOf(it.type);
    spec.n = it.n;
    return spec;
  }

  Names rankProduct(const Case &it) {
    auto spec = specOf<compiler::ProductSpec>(it);
    spec.indexBytes = 4;
    spec.sparseResult = it.op == "sddmm";
    spec.vectorResult = it.op == "spmv";
    spec.product = spec.sparseResult   ? Product::SDDMM
                   : spec.vectorResult ? Product::SpMV
                                       : Product::SpMM;
    Kernels kernels;
    gpu::ProductProblem problem = {
        h100,
        kernels.attach(it.strategy, compiler::getFamilies(spec.product), spec),
        spec.product,
        it.matrix,
        denseOf(it, it.matrix.cols),
        denseOf(it, it.matrix.rows),
        it.type,
        false};
    return namesOf(
        gpu::rankWithPadding(spec.sparseResult   ? gpu::listSDDMMFamilies()
                             : spec.vectorResult ? gpu::listSpMVFamilies()
                                                 : gpu::listSpMMFamilies(),
                             problem));
  }

  Names rankAttention(const Case &it) {
    auto spec = specOf<compiler::AttentionSpec>(it);
    spec.indexBytes = 4;
    spec.depth = it.n;
    Kernels kernels;
    DenseBatch byRow = {denseOf(it, it.matrix.rows)},
               byColumn = {denseOf(it, it.matrix.cols)};
    gpu::AttentionProblem problem = {
        h100,
        kernels.attach(it.strategy, compiler::getAttentionFamilies(), spec),
        it.matrix,
        {byRow, byColumn, byColumn, byRow}};
    return namesOf(gpu::rank(gpu::listAttentionFamilies(), problem));
  }

  /// As in the benchmark, an 8-bit dense operand is column-major.
  Names rankDot(const Case &it) {
    bool byColumns = bytesOf(it.type) == 1;
    SgpuType output = byColumns ? sumTypeOf(it.type) : it.type;
    auto spec = specOf<compiler::DotSpec>(it);
    spec.output = typeOf(output);
    spec.denseOrder =
        byColumns ? DenseOrder::ColumnMajor : DenseOrder::RowMajor;
    spec.outOrder = DenseOrder::RowMajor;
    spec.request.component = it.type;
    Kernels kernels;
    return namesOf(gpu::rankDot(
        {h100, kernels.attach(it.strategy, compiler::getDotFamilies(), spec),
         PackedLayout(it.type, 1, it.matrix.rows, it.matrix.cols), it.n,
         it.type, output, false, false, byColumns || it.n % 8 != 0,
         !byColumns && it.n > 1}));
  }

  mlir::MLIRContext context;
};

constexpr gpu::MatrixStatistics
    graph = {37'700, 37'700, 578'006, {true, true, 9458}, {1.02, 1.1}},
    mesh = {1'000'000, 1'000'000, 27'000'000, {true, true, 27}, {2.1, 2.7}},
    pruned = {4096, 4096, 1'700'000, {true, true, 480}, {1.16, 2}},
    hubs = {2'000'000, 2'000'000, 30'000'000, {true, true, 100'000}, {1, 1}};
} // namespace

TEST_F(RankingTest, EachKindOfMatrixGetsItsFamily) {
  EXPECT_EQ(choose({"spmm", SGPU_F32, 128, graph}), "rows_g8v2u4/s64");
  EXPECT_THAT(choose({"spmm", SGPU_F32, 128, mesh}), StartsWith("windows_g"));
  EXPECT_THAT(choose({"spmm", SGPU_F16, 128, mesh}), StartsWith("windows_mma"));
  EXPECT_THAT(choose({"spmm", SGPU_F16, 128, pruned}),
              StartsWith("tiles_wgmma"));
  EXPECT_THAT(choose({"spmm", SGPU_F32, 128, pruned}),
              StartsWith("tiles_wgmma"));
  EXPECT_THAT(choose({"sddmm", SGPU_F32, 128, graph}), StartsWith("rows_"));
  EXPECT_THAT(choose({"sddmm", SGPU_F32, 128, mesh}), StartsWith("windows_"));
  EXPECT_EQ(choose({"sddmm", SGPU_F32, 128, pruned}), "tiles_wgmma_k128");
  EXPECT_THAT(choose({"spmv", SGPU_F32, 1, graph}), StartsWith("rows_g8"));
  EXPECT_THAT(choose({"spmv", SGPU_F32, 1, pruned}), StartsWith("rows_g32"));
  EXPECT_EQ(choose({"spmv", SGPU_F32, 1, mesh}), "stream_narrow");
  EXPECT_THAT(choose({"attention", SGPU_F32, 128, graph}), StartsWith("rows_"));
  EXPECT_THAT(choose({"attention", SGPU_F32, 64, mesh}),
              StartsWith("windows_"));
  EXPECT_THAT(choose({"attention", SGPU_F32, 128, pruned}),
              StartsWith("tiles_wgmma"));
}

TEST_F(RankingTest, WgmmaTakesMatricesThatFillItsTiles) {
  gpu::MatrixStatistics
      layer = {2048, 512, 150'000, {true, true, 217}, {}},
      weights = {1500, 1400, 630'000, {true, true, 480}, {1.6, 4.8}},
      tiny = {131, 270, 10'600, {true, true, 100}, {}},
      wide = {36, 90'000, 640'000, {true, true, 42'000}, {1.5, 2.7}},
      tall = {90'000, 36, 640'000, {true, true, 12}, {2.5, 7}};
  EXPECT_EQ(choose({"spmm", SGPU_F16, 128, layer}), "tiles_wgmma_64x128");
  EXPECT_EQ(choose({"spmm", SGPU_F16, 128, pruned}), "tiles_wgmma_128x128");
  EXPECT_EQ(choose({"sddmm", SGPU_F32, 128, layer}), "tiles_wgmma_k128");
  EXPECT_THAT(choose({"spmm", SGPU_F32, 128, layer}), StartsWith("rows_"));
  EXPECT_EQ(choose({"spmm", SGPU_F32, 128, wide}), "tiles_wgmma_64x128");
  EXPECT_THAT(choose({"sddmm", SGPU_F32, 256, wide}), StartsWith("tiles_g"));
  EXPECT_THAT(choose({"spmm", SGPU_F32, 128, tall}), Not(StartsWith("tiles")));
  for (const char *op : {"spmm", "sddmm"})
    for (SgpuType type : {SGPU_F32, SGPU_BF16}) {
      EXPECT_THAT(choose({op, type, 128, weights}), StartsWith("tiles_wgmma"));
      Case forced = {op, type, 64, tiny};
      forced.strategy.kernel = "tiles";
      EXPECT_THAT(choose(forced), Not(StartsWith("tiles_wgmma")));
    }
}

TEST_F(RankingTest, RaggedRowsAreCopiedOnlyWhereReuseRepaysIt) {
  gpu::MatrixStatistics
      blocks = {14'000, 14'000, 600'000, {true, true, 70}, {3.1, 6.3}},
      wide = {36, 90'000, 640'000, {true, true, 42'000}, {1.5, 2.7}};
  EXPECT_THAT(choose({"spmm", SGPU_F16, 100, blocks}), StartsWith("windows"));
  EXPECT_THAT(choose({"spmm", SGPU_F32, 602, wide}), StartsWith("tiles_wgmma"));
  EXPECT_THAT(choose({"spmm", SGPU_F32, 602, mesh}), testing::HasSubstr("b8/"));
  EXPECT_THAT(choose({"spmm", SGPU_F16, 41, graph}), testing::HasSubstr("p2/"));
}

TEST_F(RankingTest, SegmentsGrowWithTheWork) {
  auto segmentOf = [&](const Case &it) {
    std::string name = choose(it);
    return std::stoi(name.substr(name.find('/') + 2));
  };
  for (SgpuType type : {SGPU_F16, SGPU_F32, SGPU_F64, SGPU_I8}) {
    int narrow = segmentOf({"spmm", type, 16, graph}),
        wide = segmentOf({"spmm", type, 4096, graph});
    EXPECT_GE(narrow, 16);
    EXPECT_GT(wide, narrow);
    EXPECT_GT(segmentOf({"spmm", type, 16, hubs}), narrow);
    EXPECT_LE(wide, longestChain(type));
  }
}

TEST_F(RankingTest, NoProductNeedsTheLibrary) {
  EXPECT_THAT(choose({"spmv", SGPU_F32, 1, hubs}), StartsWith("stream"));
  Case columns = {"spmm", SGPU_F32, 128, graph, {}, /*rowMajor=*/false};
  EXPECT_THAT(choose(columns), StartsWith("rows_g16v2u4e1/"));
  columns.strategy.deterministic = 1;
  EXPECT_EQ(rank(columns).back(), "cusparse_coo_alg2");
}

TEST(LayoutsTest, AnOperandIsCopiedOnlyWhereThatPays) {
  auto choose = [](int64_t nnz, int64_t n, bool rowMajor, bool fused = false) {
    constexpr int64_t size = 100'000;
    ProductCall call{};
    call.csr.nnz = nnz;
    call.strategy.fused = fused;
    call.first = call.second = {SGPU_F32, nullptr,  size,
                                n,        rowMajor, rowMajor ? n : size};
    gpu::LayoutChoice choice = gpu::chooseCopies(call);
    return choice.first && choice.second ? choice.cols : 0;
  };
  EXPECT_EQ(choose(9'000'000, 128, true), 0);
  EXPECT_EQ(choose(500'000, 128, false), 128);
  EXPECT_EQ(choose(10'000, 128, false), 0);
  EXPECT_EQ(choose(500'000, 41, true), 0);
  EXPECT_EQ(choose(9'000'000, 41, true), 44);
  EXPECT_EQ(choose(9'000'000, 41, true, /*fused=*/true), 0);
  EXPECT_EQ(choose(9'000'000, 41, false, /*fused=*/true), 41);
}

TEST(FirstCallsTest, ALargerProductPaysForItsPlanSooner) {
  EXPECT_GT(gpu::countCallsToPay(10'000, 512), 50);
  EXPECT_THAT(gpu::countCallsToPay(30'000'000, 512), testing::AnyOf(2, 3));
}

TEST_F(RankingTest, TheStrategyLimitsTheCandidates) {
  Case it = {"spmm", SGPU_F32, 128, mesh};
  it.strategy.backend = SGPU_BACKEND_GENERATED;
  EXPECT_THAT(rank(it), Each(Not(StartsWith("cusparse"))));
  EXPECT_EQ(rank(it).back(), "general");
  it.strategy.kernel = "rows";
  EXPECT_THAT(choose(it), StartsWith("rows_"));
  it.strategy = {};
  it.strategy.backend = SGPU_BACKEND_LIBRARY;
  EXPECT_THAT(rank(it), ElementsAre("cusparse_default", "cusparse_csr_alg1",
                                    "cusparse_csr_alg2", "cusparse_csr_alg3"));
  it.strategy.spmmAlg = SGPU_SPMM_COO_ALG4;
  EXPECT_THAT(rank(it), ElementsAre("cusparse_coo_alg4"));
}

TEST_F(RankingTest, NoCandidateWouldGiveAWrongResult) {
  gpu::MatrixStatistics unsorted = mesh, longRows = hubs;
  unsorted.structure.sorted = false;
  for (const char *op : {"spmm", "sddmm", "attention"})
    EXPECT_THAT(
        rank({op, SGPU_F32, 128, unsorted}),
        Each(Not(testing::AnyOf(StartsWith("windows"), StartsWith("tiles")))));
  EXPECT_THAT(rank({"spmm", SGPU_F16, 128, longRows}),
              Each(Not(testing::HasSubstr("_mma"))));
  Names names = rank({"spmm", SGPU_F32, 128, longRows});
  EXPECT_THAT(names, Contains("rows_g8v2u4/s512"));
  EXPECT_THAT(names, Not(Contains("rows_g8v2u4/s1024")));
}

TEST_F(RankingTest, TheDotsTilesGrowWithItsColumns) {
  gpu::MatrixStatistics weights = {8192, 8192, 0, {}, {}};
  EXPECT_THAT(choose({"dot", SGPU_F16, 1, weights}), testing::HasSubstr("x8/"));
  EXPECT_THAT(choose({"dot", SGPU_F16, 8192, weights}),
              testing::ContainsRegex("^wgmma_(128x256|256x192)/"));
  EXPECT_EQ(rank({"dot", SGPU_F16, 256, weights}).back(), "cusparselt");
}

TEST_F(RankingTest, TheFirstChoiceIsCloseToTheFastestInRecordedSweeps) {
  std::ifstream file(SPARSE_GPU_SWEEPS);
  if (!file)
    GTEST_SKIP() << SPARSE_GPU_SWEEPS " has not been recorded";
  struct Regret {
    double logs = 0;
    int cases = 0, untimed = 0;
  };
  std::map<std::pair<std::string, std::string>, Regret> regrets;
  const std::vector<std::string> suite = {"bcsstk29",
                                          "blogcatalog",
                                          "cage11",
                                          "cora",
                                          "ct2010",
                                          "dlmc-rn50-conv-mag70",
                                          "dlmc-tf-ffn-mag90",
                                          "github",
                                          "ibm14",
                                          "nw04",
                                          "ogbl-ddi",
                                          "pubmed",
                                          "soc-Slashdot0902",
                                          "wiki-Vote",
                                          "gen-rmat",
                                          "gen-stencil",
                                          "gen-fem",
                                          "gen-road",
                                          "gen-community",
                                          "gen-pruned",
                                          "4096x4096"};
  std::string section = "fitted";
  for (std::string line; std::getline(file, line);) {
    if (llvm::StringRef(line).starts_with("# More"))
      section = "more";
    if (llvm::StringRef(line).starts_with("# Held out"))
      section = "held out";
    if (line.empty() || line[0] == '#')
      continue;
    std::istringstream fields(line);
    Case it{};
    gpu::MatrixStatistics &m = it.matrix;
    std::string label, type, name;
    ASSERT_TRUE(fields >> label >> it.op >> type >> it.n >> m.rows >> m.cols >>
                m.nnz >> m.structure.longestRow >> m.reuse.of4 >> m.reuse.of16)
        << line;
    for (const TypeInfo &info : typeInfos)
      if (type == info.name)
        it.type = info.type;
    std::map<std::string, double> times;
    double best = INFINITY;
    while (fields >> name && fields >> times[name])
      best = std::min(best, times[name]);

    // A candidate whose analysis declined has no time, and the next one ran.
    Names names = rank(it);
    auto timed = llvm::find_if(
        names, [&](const std::string &one) { return times.count(one); });
    ASSERT_NE(timed, names.end()) << line;
    EXPECT_LT(times[*timed] / best, section == "held out" ? 2.1 : 1.6)
        << *timed << " on " << line;
    Names sets = {section};
    if (section == "fitted" && llvm::is_contained(suite, label))
      sets.emplace_back("suite");
    for (const std::string &set : sets) {
      Regret &regret = regrets[{it.op + " " + type, set}];
      regret.logs += std::log(times[*timed] / best);
      regret.untimed += timed != names.begin();
      ++regret.cases;
    }
  }
  ASSERT_FALSE(regrets.empty());
  for (const auto &[key, regret] : regrets) {
    const auto &[group, set] = key;
    double mean = std::exp(regret.logs / regret.cases);
    RecordProperty((llvm::Twine(group) + " " + set).str(),
                   std::to_string(mean));
    // The statistics say less about which spmv or dot is the fastest.
    bool isClose = group != "spmv f32" && group != "dot f16";
    double fitted = !isClose ? 1.045 : set == "suite" ? 1.015 : 1.02;
    EXPECT_LT(mean, set == "fitted" || set == "suite" ? fitted : 1.07)
        << group << ", " << set;
    EXPECT_LE(regret.untimed, regret.cases / 8)
        << group << " needs a new sweep";
  }
}
