#include "data/samples.hpp"

using namespace std::string_literals;
using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

TEST_CASE("a table reads the same however a spreadsheet saved it") {
  const std::string text =
      GENERATE("a,b,kind\n1.5,2,oak\n-3,400,elm\n",
               "\xEF\xBB\xBF"
               "a,b,kind\r\n1.5,2,oak\r\n-3,4e2,elm",
               "a;b;kind\r1,5;2;oak\r-3;400,0;elm\r", "a\tb\tKind\n1.5\t+2\toak\n-3\t400\telm\n",
               "\"a\",\"b, \"\"x\"\"\nmore\",\"kind\"\n\"1.5\", 2 ,\"oak\"\n-3,400, \"elm\"\n",
               "Trees, by size\n\nSpring;;\na;b;kind;\n;;;\n1,5;2;oak;\n\n-3;400;elm;\n;;;\n",
               ",kind,a,b\n0,oak,1.5,2\n1,elm,-3,400\n");
  INFO(text);
  check_samples(parse_csv(text, {.label = "kind"}), tensor({{1.5, 2}, {-3, 400}}), tensor({1, 0}),
                {"elm", "oak"});
}

TEST_CASE("a table for regression") {
  check_samples(parse_csv("id,price,size\nx,9.5,1\ny,7,2\n",
                          {.label = "price", .regression = true, .ignore = {"id"}}),
                tensor({{1}, {2}}), tensor({{9.5}, {7}}), {});
}

TEST_CASE("rows of pixels, with the label at either end") {
  const std::string text = GENERATE("7,0,51,255,0\n0,0,0,102,0\n", "0,51,255,0,7\n0,0,102,0,0\n",
                                    "label,p0,p1,p2,p3\n7,0,51,255,0\n0,0,0,102,0\n",
                                    "0,0.2,1,0,7.0e+00\n0,0,0.4,0,0.0\n");
  INFO(text);
  const Dataset images = parse_csv(text, {.pixels = true});
  CHECK(images.input_shape() == Shape{1, 2, 2});
  check_samples(images, tensor({{0, 0.2, 1, 0}, {0, 0, 0.4, 0}}), tensor({1, 0}), {"0", "7"});
}

TEST_CASE("a table longer than the reader's buffer") {
  std::string text = "x,label\r\n";
  for (int i = 0; i < 150'000; ++i) text += fmt::format("{},\"a\"\r\n", i);
  check_close(kernels::select(parse_csv(text).all().inputs, 1, 0), arange(150'000), 0);
  CHECK_THROWS_WITH(parse_csv(text + "?,a"), mentions("row 150002, column 1"));
}

TEST_CASE("a bad table is refused, with the place") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"a,b,y\n\n1,x,0\n", "row 3, column 2 (b): \"x\" is not a number"},
      {"1,x,cat\n1,2,dog\n", "row 1, column 2"},
      {"a,b,y\n1,,0\n", "empty"},
      {"a,b,y\n1,nan,0\n", "\"nan\""},
      {"a,b,y\n1,2,0\n1,2\n", "row 3, column 3 (y): the label is missing"},
      {"a,y\n1,0\n2,NaN\n3,1\n", "row 3, column 2 (y): the label is missing: \"NaN\""},
      {"a,y\n1,#DIV/0!\n2,1\n", "row 2, column 2 (y): the label is missing"},
      {"a,b,y\n1,2,0\n1,2,3,4\n", "row 3 has 4 cells"},
      {"a;b;y\n1,5;1.234;0\n", "decimal mark"},
      {"a;b;y\n1;1.234;0\n", "fractions or thousands"},
      {"a,b,y\n1,2,0.5\n", "regression"},
      {"a,b,c\n1,2,3\n", "label"},
      {"1,7,3\n2,5,4\n", "first or the last"},
      {"a,y\n1,\"open\n", "row 2 opens a quote"},
      {"\xFF\xFE"
       "a\0,\0"s,
       "UTF-8"},
      {"a,y\n", "no rows"},
  }));
  CHECK_THROWS_WITH(parse_csv(text), mentions(message));
}

TEST_CASE("among words, a mark of a missing value is a class like any other") {
  CHECK(parse_csv("a,y\n1,NA\n2, EU \n3,EU\n").class_names() == ClassNames{"EU", "NA"});
}

TEST_CASE("a folder of CSV files") {
  const TemporaryFolder folder;
  std::string train = "label,a,b,c,d\n";
  for (int i = 0; i < 10; ++i) train += fmt::format("{},0,9,9,0\n", i % 2);
  put_file(folder / "train.csv", train);
  put_file(folder / "sample_submission.csv", "ImageId,Label\n1,0\n");
  put_file(folder / "test.csv", "a,b,c,d\n0,9,9,0\n");
  const Splits unlabelled_test = load(folder.path(), {.pixel_range = PixelRange{}});
  CHECK(unlabelled_test.test_held_out);
  check_equal(tensor({unlabelled_test.train.size(), unlabelled_test.test.size()}), tensor({8, 2}));

  put_file(folder / "test.csv", "label,a,b,c,d\n1,0,9,9,0\n");
  check_equal(load(folder.path(), {.pixel_range = PixelRange{}}).test.targets(), tensor({1}));
  CHECK(load(folder / "train.csv", {.test_fraction = 0, .pixel_range = PixelRange{}}).test.empty());
}

TEST_CASE("a test table's columns are matched to the training table's by name") {
  const TemporaryFolder folder;
  put_file(folder / "train.csv", "label,a,b,c,d\n0,0,51,102,255\n1,255,0,0,0\n");
  put_file(folder / "test.csv",
           GENERATE("d,b,label,a,c\n255,51,1,0,102\n", "D;B;Label;A;C\n255;51;1;0;102\n",
                    "id,d,c,b,a,label\n7,255,102,51,0,1\n"));
  check_samples(load(folder.path(), {.pixel_range = PixelRange{}}).test, tensor({{0, 0.2, 0.4, 1}}),
                tensor({1}), {"0", "1"});
  check_samples(load_csv_splits(folder / "train.csv", folder / "test.csv").test,
                tensor({{0, 51, 102, 255}}), tensor({1}), {"0", "1"});

  put_file(folder / "test.csv", "d,b,label,a,e\n255,51,1,0,102\n");
  CHECK_THROWS_WITH(load(folder.path(), {.pixel_range = PixelRange{}}),
                    mentions("no column is headed \"c\""));
}

TEST_CASE("a test table's labels are under the training table's heading") {
  const TemporaryFolder folder;
  put_file(folder / "train.csv", "a,b,c,d,kind\n0,0,0,255,oak\n255,0,0,0,elm\n");
  put_file(folder / "test.csv", "a,b,c,d,kind,remarks\n0,0,51,0,oak,checked\n");
  check_samples(load(folder.path(), {.pixel_range = PixelRange{}}).test, tensor({{0, 0, 0.2, 0}}),
                tensor({1}), {"elm", "oak"});
  put_file(folder / "test.csv", "a,b,c,d,remarks\n0,0,51,0,checked\n");
  CHECK_THROWS_WITH(load(folder.path(), {.pixel_range = PixelRange{}}),
                    mentions("no column is headed \"kind\""));
  put_file(folder / "test.csv", "id,a,b,c,d\n1,0,0,51,0\n");
  CHECK(load(folder.path(), {.test_fraction = 0, .pixel_range = PixelRange{}}).test.empty());
}

TEST_CASE("the range of pixels comes from the data") {
  const auto [pixels, low, high] =
      GENERATE(table<std::string, double, double>({{"0,4,8,16", 0, 16},
                                                   {"-1,-0.5,0,1", -1, 1},
                                                   {"0,0.25,0.5,1", 0, 1},
                                                   {"0,63.75,127.5,255", 0, 255},
                                                   {"0,1000,2000,4000", 0, 4000}}));
  const Dataset images = parse_csv(pixels + ",a\n", {.pixels = true});
  check_samples(images, tensor({{0, 0.25, 0.5, 1}}), tensor({0}), {"a"});
  CHECK(images.first(1).input_format().pixel_range == PixelRange{low, high});
}

TEST_CASE("later pixels are scaled as the training set's were") {
  const auto read = [](const std::string& pixels, PixelRange training) {
    return parse_csv(pixels + ",a\n", {.pixels = true, .like = {.pixel_range = training}});
  };
  check_samples(read("0,4,8,8", {0, 16}), tensor({{0, 0.25, 0.5, 0.5}}), tensor({0}), {"a"});
  check_samples(read("0,0,51,51", {0, 255}), tensor({{0, 0, 0.2, 0.2}}), tensor({0}), {"a"});
  check_samples(read("0,0,0.5,1", {-1, 1}), tensor({{0.5, 0.5, 0.75, 1}}), tensor({0}), {"a"});
  // These are plainly on another of the usual scales.
  check_samples(read("0,0,0.5,1", {0, 255}), tensor({{0, 0, 0.5, 1}}), tensor({0}), {"a"});
  check_samples(read("-1,0,0.5,1", {0, 255}), tensor({{0, 0.5, 0.75, 1}}), tensor({0}), {"a"});
  check_samples(read("0,0,51,255", {0, 16}), tensor({{0, 0, 0.2, 1}}), tensor({0}), {"a"});
  CHECK_THROWS_WITH(read("0,0,0,40", {0, 16}), mentions("far outside the range 0..16"));
}

TEST_CASE("one mistyped pixel does not set the range, but an option does") {
  std::string text;
  for (int i = 0; i < 100; ++i) text += "0,255,100,30,a\n";
  CHECK_THROWS_WITH(parse_csv(text + "0,2550,0,0,a\n", {.pixels = true}),
                    mentions("image 101 has the pixel 2550"));
  check_samples(parse_csv("0,1,2,4,a\n", {.pixels = true, .pixel_range = PixelRange{0, 8}}),
                tensor({{0, 0.125, 0.25, 0.5}}), tensor({0}), {"a"});
}

TEST_CASE("four measurements are a table, not a 2x2 image") {
  const TemporaryFolder folder;
  put_file(folder / "flowers.csv", "5.1,3.5,1.4,0.2,rose\n6.7,3.0,5.2,2.3,lily\n");
  CHECK_THROWS_WITH(load(folder / "flowers.csv"), mentions("look like a table's"));
  CHECK(load_csv(folder / "flowers.csv").input_shape() == Shape{4});
}

TEST_CASE("blanks part cells, and the label can be given by position") {
  const std::string text = " 0.25  18.00\t2  24.5\n 1.5   0.00   7  21.0 \n";
  check_samples(parse_csv(text, {.regression = true, .label_column = -1}),
                tensor({{0.25, 18, 2}, {1.5, 0, 7}}), tensor({{24.5}, {21}}), {});
  check_samples(parse_csv(text, {.label_column = 2}), tensor({{0.25, 18, 24.5}, {1.5, 0, 21}}),
                tensor({0, 1}), {"2", "7"});
  CHECK_THROWS_WITH(parse_csv(text, {.regression = true}), mentions("`label_column`"));
  CHECK_THROWS_WITH(parse_csv(text, {.label_column = 4}), mentions("0 to 3"));
}

TEST_CASE("a label may hold another separator") {
  const std::string label = GENERATE("a|Drama|War", "Bacteria;a;b", "a b c", "a\tb");
  const std::string header = GENERATE("", "size,label\n");
  check_samples(parse_csv(fmt::format("{0}1,{1}\n2,{1}\n", header, label)), tensor({{1}, {2}}),
                tensor({0, 0}), {label});
}

TEST_CASE("a separator can be given, and must be where two would do") {
  check_samples(parse_csv("1:2:a\n", {.separator = ':'}), tensor({{1, 2}}), tensor({0}), {"a"});
  CHECK_THROWS_WITH(parse_csv("1,a|2\n3,b|4\n"), mentions("`separator`"));
  check_samples(parse_csv("1,a|2\n3,b|4\n", {.label_column = 0, .separator = '|'}),
                tensor({{2}, {4}}), tensor({0, 1}), {"1,a", "3,b"});
}

TEST_CASE("a header of numbers is never taken for a sample") {
  const std::string rows = "0.5,7,3,9,1\n1.5,2,8,4,0\n";
  const Tensor inputs = tensor({{0.5, 7, 3, 9}, {1.5, 2, 8, 4}});
  check_samples(parse_csv("400,410,415,437,label\n" + rows), inputs, tensor({1, 0}), {"0", "1"});
  for (const std::string header :
       {"0,1,2,3,4\n", "400,410,420,430,440\n", "400,410,415,437,kind\n"}) {
    CHECK_THROWS_WITH(parse_csv(header + rows, {.label_column = -1}), mentions("`header`"));
    check_samples(parse_csv(header + rows, {.label_column = -1, .header = true}), inputs,
                  tensor({1, 0}), {"0", "1"});
  }
  CHECK(parse_csv("0,1,2,3,4\n" + rows, {.label_column = -1, .header = false}).size() == 3);
}

TEST_CASE("tables as pandas, R and NumPy write them") {
  const std::string text =
      GENERATE(",a,b,y\n0,True,2.5,1\n1,False,4,0\n",
               "\"a\",\"b\",\"y\"\n\"1\",TRUE,2.5,1\n\"2\",FALSE,4,0\n",
               "\"a\" \"b\" \"y\"\n\"Fiat 128\" TRUE 2.5 1\n\"Volvo\" FALSE 4 0\n",
               "a\tb\ty\n1\tTRUE\t2.5\t1\n2\tFALSE\t4\t0\n",
               "# a b y\n1.0e+00 2.5e+00 1.0e+00\n0.0e+00 4.0e+00 0.0e+00\n");
  INFO(text);
  check_samples(parse_csv(text), tensor({{1, 2.5}, {0, 4}}), tensor({1, 0}), {"0", "1"});
}

TEST_CASE("whole numbers are kept exactly, or refused") {
  const std::string text = "time,y\n1700000001,0\n1700000002,1\n";
  CHECK_THROWS_WITH(parse_csv(text), mentions("f32 cannot hold 1700000001 exactly; set `dtype`"));
  check_equal(parse_csv(text, {.dtype = DType::f64}).all().inputs,
              tensor({{1700000001}, {1700000002}}, DType::f64));
  check_equal(parse_csv(text, {.dtype = DType::f32}).all().inputs, full({2, 1}, 1.7e9));
  CHECK_THROWS_WITH(parse_csv("a,y\n1,16777217\n", {.regression = true}), mentions("cannot hold"));
  CHECK(parse_csv("a,y\n1,9007199254740993\n2,9007199254740992\n").class_names().size() == 2);
}
