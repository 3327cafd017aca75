#include <tapegrad/data.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "support/testing.hpp"

using namespace std::string_literals;
using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

namespace {

std::string idx_file(char type, const std::vector<uint32_t>& shape, const std::string& elements) {
  std::string bytes{0, 0, type, static_cast<char>(shape.size())};
  for (const uint32_t size : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes + elements;
}

void put_file(const std::filesystem::path& path, std::string_view contents) {
  create_directories(path.parent_path());
  write_file(path, contents);
}

void check_samples(const Dataset& samples, const Tensor& inputs, const Tensor& targets,
                   const ClassNames& classes) {
  const Batch all = samples.all();
  check_close(kernels::reshape(all.inputs, {samples.size(), -1}), inputs, 1e-7);
  check_equal(all.targets, targets);
  CHECK(samples.class_names() == classes);
}

const std::filesystem::path bundled = test_file("../examples/digits/sample");

}  // namespace

TEST_CASE("IDX of every element type") {
  check_equal(parse_idx(idx_file(0x08, {1, 2}, "\x01\xFF")), tensor({{1, 255}}, DType::u8));
  check_equal(parse_idx(idx_file(0x09, {2}, "\x01\xFF")), tensor({1, -1}));
  check_equal(parse_idx(idx_file(0x0B, {2}, "\x01\x02\xFF\xFE")), tensor({258, -2}));
  check_equal(parse_idx(idx_file(0x0C, {1}, "\xFF\xFE\0\0"s)), tensor({-131072}));
  check_equal(parse_idx(idx_file(0x0D, {1}, "\x3F\xC0\0\0"s)), tensor({1.5}));
  check_equal(parse_idx(idx_file(0x0E, {1}, "\xC0\x04\0\0\0\0\0\0"s)), tensor({-2.5}, DType::f64));
}

TEST_CASE("damaged IDX is refused") {
  CHECK_THROWS_WITH(parse_idx("<html>"), mentions("not an IDX file"));
  CHECK_THROWS_WITH(parse_idx(idx_file(8, {3}, "ab")), mentions("cut short"));
  CHECK_THROWS_WITH(parse_idx(idx_file(8, {1}, "ab")), mentions("more data"));
  CHECK_THROWS_WITH(parse_idx(idx_file(8, {~0u, ~0u, ~0u}, "a")), mentions("cut short"));
  CHECK_THROWS_WITH(parse_idx(idx_file(7, {1}, "a")), mentions("0x07"));
  CHECK_THROWS_WITH(parse_idx(idx_file(8, std::vector(9, 1u), "a")), mentions("9 axes"));
  CHECK_THROWS_WITH(load_idx("no-such-file"), mentions("no-such-file"));

  std::string gzipped = read_file(bundled / "t10k-labels-idx1-ubyte.gz");
  CHECK_THROWS_WITH(parse_idx(gzipped.substr(0, gzipped.size() - 3)), mentions("cut short"));
  gzipped[gzipped.size() - 6] ^= 1;  // in the checksum
  CHECK_THROWS_WITH(parse_idx(gzipped), mentions("damaged"));
}

TEST_CASE("the bundled digits") {
  const Splits digits = load_mnist(bundled);
  CHECK(digits.train.size() == 4000);
  CHECK(digits.train.input_shape() == Shape{1, 28, 28});
  CHECK(digits.train.class_names().size() == 10);
  const auto labels = digits.test.targets().to_vector<int>();
  for (int digit = 0; digit < 10; ++digit) CHECK(std::ranges::count(labels, digit) == 100);
}

TEST_CASE("IDX folders under their usual names") {
  const TemporaryFolder root;
  const auto folder = root / GENERATE("", "MNIST/raw", "FashionMNIST/raw");
  put_file(folder / "train-images.idx3-ubyte", idx_file(0x0B, {2, 1, 1}, "\0\x33\0\xFF"s));
  CHECK_THROWS_WITH(load(root.path()), mentions("train-labels-idx1-ubyte"));
  put_file(folder / "train-labels.idx1-ubyte", idx_file(8, {2}, "\x0A\x02"));
  put_file(folder / "test-images-idx3-ubyte", idx_file(0x0D, {1, 1, 1}, "\x3F\0\0\0"s));
  put_file(folder / "test-labels-idx1-ubyte", idx_file(8, {1}, "\x05"));
  const Splits parts = load(root.path());
  CHECK_FALSE(parts.test_held_out);
  check_samples(parts.train, tensor({{0.2}, {1.}}), tensor({2, 0}), {"2", "5", "10"});
  check_samples(parts.test, tensor({{0.5}}), tensor({1}), {"2", "5", "10"});

  put_file(folder / "test-labels-idx1-ubyte", idx_file(8, {2}, "\x05\x05"));
  CHECK_THROWS_WITH(load(root.path()), mentions("1 images, but test-labels-idx1-ubyte has 2"));
}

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
      {"1,2,3\n2,5,4\n", "first or the last"},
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
  const Splits unlabelled_test = load(folder.path());
  CHECK(unlabelled_test.test_held_out);
  check_equal(tensor({unlabelled_test.train.size(), unlabelled_test.test.size()}), tensor({8, 2}));

  put_file(folder / "test.csv", "label,a,b,c,d\n1,0,9,9,0\n");
  check_equal(load(folder.path()).test.targets(), tensor({1}));
  CHECK(load(folder / "train.csv", {.test_fraction = 0}).test.empty());
}

TEST_CASE("folders of pictures") {
  const TemporaryFolder folder;
  put_file(folder / "train/dog/a.PNG", encode_png(full({3, 9, 5}, 51, DType::u8)));
  put_file(folder / "train/cat/b.pgm", "P2 1 1 5 5");
  put_file(folder / "test/dog/c.png", encode_png(zeros({4, 4})));
  for (const char* stray : {".DS_Store", "train/cat/._b.png", "train/cat/Thumbs.db", "notes.csv"})
    put_file(folder / stray, "stray");
  const Splits parts = load(folder.path(), {.pictures = {.height = 1, .width = 2}});
  check_samples(parts.train, tensor({{1, 1}, {0.2, 0.2}}), tensor({0, 1}), {"cat", "dog"});
  check_samples(parts.test, zeros({1, 2}), tensor({1}), {"cat", "dog"});
  CHECK(load_pictures(folder / "train", {.colour = true}).input_shape() == Shape{3, 28, 28});

  put_file(folder / "train/dog/d.png", "not a picture");
  CHECK_THROWS_WITH(load(folder.path()), mentions("d.png"));
  CHECK_THROWS_WITH(load(folder / "missing"), mentions("missing"));
  CHECK_THROWS_WITH(load(folder / "test/dog"), mentions("holds no"));
}
