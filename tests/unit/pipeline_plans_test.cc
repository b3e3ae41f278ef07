// Tests the order of a pipeline's datasets, and which files and lines a stream reads next.

#include "engine/files/listing.h"
#include "pipeline/plan/graph.h"
#include "pipeline/sources/files/growing_file.h"
#include "support/memory_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Orders datasets, each given as its name and the names that its one flow reads.
pipeline::Graph OrderedGraph(const std::vector<std::pair<std::string, Lines>>& declared) {
  std::vector<pipeline::Dataset> datasets;
  for (const auto& [name, reads] : declared) {
    pipeline::Flow flow;
    for (const std::string& key : reads) flow.reads.push_back({.key = key});
    datasets.push_back({.full_name = name, .flows = {flow}});
  }
  return pipeline::Order(std::move(datasets));
}

Lines DatasetNames(const pipeline::Graph& graph) {
  Lines names;
  for (const pipeline::Dataset& dataset : graph) names.push_back(dataset.full_name);
  return names;
}

TEST(Graph, ADatasetComesAfterThoseThatItReads) {
  const auto graph =
      OrderedGraph({{"gold", {"silver", "bronze"}}, {"silver", {"bronze"}}, {"Bronze", {}}});
  EXPECT_THAT(DatasetNames(graph), ElementsAre("Bronze", "silver", "gold"));
  EXPECT_THAT(graph.back().flows[0].upstream, ElementsAre(0, 1));
}

TEST(Graph, UnrelatedDatasetsKeepTheirDeclaredOrder) {
  EXPECT_THAT(DatasetNames(OrderedGraph({{"b", {"elsewhere"}}, {"a", {}}})), ElementsAre("b", "a"));
}

TEST(Graph, AMetadataTableOrAQuarantineIsReadAfterItsTable) {
  for (const char* read : {"t.snapshots", "t_quarantine"})
    EXPECT_THAT(DatasetNames(OrderedGraph({{"report", {read}}, {"t", {}}})),
                ElementsAre("t", "report"));
}

TEST(Graph, ACycleIsRefusedWithOnlyItsOwnSteps) {
  EXPECT_EQ(ErrorOf([] { OrderedGraph({{"outside", {"a"}}, {"a", {"b"}}, {"b", {"a"}}}); }),
            "[42P17] The pipeline has a cycle: a reads b reads a");
}

// A log that a stream reads as it grows.
class GrowingFile : public testing::Test {
 protected:
  // Gives the file these contents, and returns the next part to read, which then counts as read.
  std::string Next(const std::string& contents, uint64_t max_bytes = 1'000) {
    store_.Put("/log", contents, 0);
    const auto growth = pipeline::FindGrowth(store_, store_.Stat("/log").value(),
                                             seen_file_ ? &*seen_file_ : nullptr, max_bytes);
    if (!growth) return "nothing";
    const uint64_t start = seen_file_ ? seen_file_->size_bytes : 0;
    seen_file_ = growth->next;
    return Format("after line {}: {}", growth->lines_read,
                  contents.substr(start, growth->next.size_bytes - start));
  }

  MemoryStore store_;
  std::optional<pipeline::SeenFile> seen_file_;
};

TEST_F(GrowingFile, ALineWaitsForItsEnd) {
  EXPECT_EQ(Next("a"), "nothing");
  EXPECT_EQ(Next("a\nb\nc"), "after line 0: a\nb\n");
  EXPECT_EQ(Next("a\nb\ncc"), "nothing");
  EXPECT_EQ(Next("a\nb\ncc\n"), "after line 2: cc\n");
}

TEST_F(GrowingFile, ABatchStopsNearItsLimitButTakesAtLeastOneLine) {
  const std::string line = std::string(99, 'x') + "\n";
  EXPECT_EQ(Next(line + line, 1), "after line 0: " + line);
  EXPECT_EQ(Next(line + line, 1), "after line 1: " + line);
}

TEST_F(GrowingFile, AFileThatWasReadWholeGoesOnFromItsEnd) {
  seen_file_ = pipeline::SeenFile{.size_bytes = 4};
  EXPECT_EQ(Next("a\nb\nc\n"), "after line 2: c\n");
}

TEST_F(GrowingFile, AFileThatWasCutOrReplacedIsRefused) {
  Next("a\nb\n");
  for (const char* contents : {"a\n", "x\ny\nz\n"})
    EXPECT_THAT(ErrorOf([&] { Next(contents); }), HasSubstr("cut or replaced"));
}

TEST_F(GrowingFile, ACompressedFileIsRefused) {
  EXPECT_THAT(ErrorOf([&] { Next("\x1F\x8B\n"); }), StartsWith("[0A000]"));
}

TEST(Listing, WildcardsMatchOneNameAndTwoStarsSpanVisibleFolders) {
  MemoryStore store;
  for (const char* path : {"/d/a.csv", "/d/_b.csv", "/d/x/c.csv", "/d/x/y/e.txt", "/d/_tmp/f.csv"})
    store.Put(path, "", 0);
  const auto list = [&](const std::string& glob) {
    Lines names;
    for (const files::File& file : files::ListSource(store, glob)) names.push_back(file.name);
    return names;
  };
  EXPECT_THAT(list("/d/*.csv"), ElementsAre("a.csv"));
  EXPECT_THAT(list("/d/_*.csv"), ElementsAre("_b.csv"));
  EXPECT_THAT(list("/d/*/*.csv"), ElementsAre("x/c.csv"));
  EXPECT_THAT(list("/d/**/*.csv"), ElementsAre("a.csv", "x/c.csv"));
  EXPECT_THAT(list("/d/**"), ElementsAre("a.csv", "x/c.csv", "x/y/e.txt"));
  EXPECT_THAT(list("/d/**/y"), ElementsAre("x/y/e.txt"));
}

}  // namespace
}  // namespace tarn::test
