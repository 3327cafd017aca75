#include <tapegrad/data/table.hpp>

#include "data/samples.hpp"

using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

namespace {

using Names = std::vector<std::string>;

// Sizes have mean 2.5 and deviation 1.
constexpr std::string_view trees =
    "kind,soil,size,year\n"
    "oak,clay,1.5,2001\n"
    "elm,sand,NA,2001\n"
    "oak,,3.5,2001\n";

Dataset encoded(std::string_view text, const EncodingOptions& options = {.label = "kind"}) {
  const Table table = parse_table(text);
  return TableEncoding(table, options).encode(table);
}

}  // namespace

TEST_CASE("categories and missing cells are encoded alike however the table was saved") {
  const std::string text = GENERATE(
      std::string(trees),
      "Trees\r\n\r\nKind;Soil;Size;Year\r\noak;Clay;1,5;2001\r\n;;;\r\nelm;SAND;;2001\r\n"
      "oak;n/a;3,5;2001\r\n",
      ",kind,soil,size,year\n0,oak,\"clay\",1.5,2001.0\n1,elm, sand ,?,2001\n2,oak,NA,3.5,2001\n");
  INFO(text);
  check_samples(encoded(text),
                tensor({{1, 0, 0, -1, 0, 0}, {0, 1, 0, 0, 1, 0}, {0, 0, 1, 1, 0, 0}}),
                tensor({1, 0, 1}), {"elm", "oak"});
}

TEST_CASE("a saved encoding reads later rows by what the training rows held") {
  const TableEncoding fitted(parse_table(trees), {.label = "kind"});
  const TableEncoding encoding = TableEncoding::from_json(fitted.to_json());
  CHECK(encoding.input_names() ==
        Names{"soil=clay", "soil=sand", "soil is missing", "size", "size is missing", "year"});
  const Table later =
      parse_table("note,year,size,kind,soil\nx,NA,4.5,oak,Sand\ny,2003,2.5,oak,peat\n");
  check_samples(encoding.encode(later), tensor({{0, 1, 0, 2, 0, 0}, {0, 0, 0, 0, 0, 2}}),
                tensor({1, 1}), {"elm", "oak"});

  const Batch unlabelled = encoding
                               .encode(parse_table(GENERATE("soil,size,year\nclay,,2001\n",
                                                            "soil,size,year,kind\nclay,,2001,\n")))
                               .all();
  check_equal(unlabelled.inputs, tensor({{1., 0, 0, 0, 1, 0}}));
  CHECK_FALSE(unlabelled.targets.defined());
  CHECK_THROWS_WITH(encoding.encode(parse_table("soil,size\nclay,1\n")), mentions("\"year\""));
  CHECK_THROWS_WITH(encoding.encode(parse_table("kind,soil,size,year\nash,clay,1,1\n")),
                    mentions("\"ash\""));
  CHECK_THROWS_WITH(TableEncoding::from_json("{}"), mentions("to_json"));
}

TEST_CASE("an encoding for regression, with numbers as categories and no header") {
  const Table table = parse_table("a 10 1700000001 7.5\nb 2.0 1700000003 NA\nc 2 1700000003 8\n",
                                  {.headings = {"id", "zone", "time", "price"}});
  const EncodingOptions options{"price", true, {"id"}, {"zone"}};
  const Table priced = table.drop_missing("price");
  const TableEncoding encoding(priced, options);
  check_samples(encoding.encode(priced), tensor({{1, 0, -1}, {0, 1, 1}}), tensor({{7.5}, {8}}), {});
  CHECK_THROWS_WITH(encoding.encode(table), mentions("row 2, column \"price\": the label is"));
}

TEST_CASE("what an encoding would misread is refused") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>(
      {{"kind,size\noak,1\nelm,2\noak,l.5\n", "row 4, column \"size\": \"l.5\" is not a number"},
       {"kind,price\noak,$1\nelm,$2\n", "`categorical`"},
       {"kind;size\noak;1.250\nelm;2.500\n", "thousands"},
       {"kind,size\noak,1\nNA,2\n", "drop_missing"},
       {"kind,size\n0.5,1\n2,2\n", "regression"},
       {"kind,size,age\noak,1,2\nelm,2,3\nTotal,3\n", "row 4 has 2 cells"},
       {"kind,soil\noak,L\xF6ss\nelm,clay\n", "UTF-8"},
       {"kind,size,size\noak,1,2\n", "several columns"}}));
  CHECK_THROWS_WITH(encoded(text), mentions(cause));
}

TEST_CASE("a table splits by class, and a column of names is not taken for categories") {
  std::string text = "kind,name\n";
  for (int i = 0; i < 30; ++i) text += fmt::format("{},tree{}\n", i < 5 ? "elm" : "oak", i);
  const TableSplits parts = parse_table(text).split(0.2, {.stratify = "kind"});
  CHECK(parts.test.column("kind") == Names{"elm", "oak", "oak", "oak", "oak", "oak"});
  CHECK(parts.train.size() == 24);
  const Names held_out = parts.test.column("name"), kept = parts.train.column("name");
  CHECK(std::ranges::find_first_of(kept, held_out) == kept.end());
  CHECK(parse_table(text).split(0.1).test.size() == 3);
  CHECK_THROWS_WITH(encoded(text), mentions("as names or ids do"));
}

TEST_CASE("a few columns are loaded as an image only if a pixel range says so") {
  const TemporaryFolder folder;
  const int side = GENERATE(2, 3, 4, 5);
  std::string row = GENERATE("0", "0.5", "200");
  for (int column = 1; column < side * side; ++column) row += ",1";
  put_file(folder / "table.csv", row + ",oak\n" + row + ",elm\n");
  CHECK_THROWS_WITH(load(folder / "table.csv"), mentions("look like a table's"));
  CHECK_THROWS_WITH(load(folder.path()), mentions("look like a table's"));
  const Splits images = load(folder.path(), {.test_fraction = 0, .pixel_range = PixelRange{}});
  CHECK(images.train.input_shape() == Shape{1, side, side});
}
