#include "data/samples.hpp"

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
  CHECK_THROWS_WITH(parse_idx(idx_file(8, {~0u, ~0u}, "a")), mentions("impossible shape"));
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

TEST_CASE("folders of images") {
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

  put_file(folder / "train/dog/d.png", "not an image");
  CHECK_THROWS_WITH(load(folder.path()), mentions("d.png"));
  CHECK_THROWS_WITH(load(folder / "missing"), mentions("missing"));
  CHECK_THROWS_WITH(load(folder / "test/dog"), mentions("holds no"));
}

TEST_CASE("a class's subfolders are loaded, and numbered classes are in order of value") {
  const TemporaryFolder folder;
  put_file(folder / "2/a.pgm", "P2 1 1 5 1");
  put_file(folder / "2/more/deeper/b.pgm", "P2 1 1 5 2");
  put_file(folder / "10/only/c.pgm", "P2 1 1 5 3");
  create_directory_symlink(folder / "2", folder / "2/more/loop");
  const Dataset images = load_pictures(folder.path(), {.height = 1, .width = 1});
  const Tensor inputs = tensor({{0.2}, {0.4}, {0.6}});
  check_samples(images.subset({1, 2, 0}), inputs, tensor({0, 0, 1}), {"2", "10"});
  check_equal(images.with_classes({"10", "2"}).targets(), tensor({0, 1, 1}));
}

TEST_CASE("EMNIST's images are turned upright, and QMNIST's labels are read") {
  const TemporaryFolder folder;
  const std::string images = idx_file(8, {1, 2, 2}, "\0\x33\x66\xFF"s);
  put_file(folder / "e/emnist-digits-train-images-idx3-ubyte", images);
  put_file(folder / "e/emnist-digits-train-labels-idx1-ubyte", idx_file(8, {1}, "\x07"));
  check_samples(load_mnist(folder / "e").train, tensor({{0, 0.4, 0.2, 1}}), tensor({0}), {"7"});
  check_samples(load(folder / "e", {.test_fraction = 0, .transposed = false}).train,
                tensor({{0, 0.2, 0.4, 1}}), tensor({0}), {"7"});
  put_file(folder / "emnist-digits-train.csv", "7,0,51,102,255\n");
  check_samples(load(folder / "emnist-digits-train.csv",
                     {.test_fraction = 0, .label_column = 0, .pixel_range = PixelRange{}})
                    .train,
                tensor({{0, 0.4, 0.2, 1}}), tensor({0}), {"7"});

  put_file(folder / "q/qmnist-train-images-idx3-ubyte", images);
  put_file(folder / "q/qmnist-train-labels-idx2-int",
           idx_file(0x0C, {1, 8}, "\0\0\0\x05"s + std::string(28, 1)));
  check_samples(load_mnist(folder / "q").train, tensor({{0, 0.2, 0.4, 1}}), tensor({0}), {"5"});
}

TEST_CASE("a .npz file as Keras keeps MNIST") {
  const Splits parts =
      load(test_file("reference/formats") / GENERATE("stored.npz", "deflated.npz"));
  CHECK(parts.train.input_shape() == Shape{1, 1, 3});
  check_samples(parts.train, tensor({{0, 0.2, 1}, {0.4, 0, 0}}), tensor({1, 0}), {"3", "7"});
  check_samples(parts.test, tensor({{0.2, 0, 0}}), tensor({1}), {"3", "7"});
}

TEST_CASE("a file of another kind is named for what it is") {
  CHECK_THROWS_WITH(load(test_file("reference/formats/f4-little.npy")), mentions("a .npy file"));
  const TemporaryFolder folder;
  const auto pointer = folder / GENERATE("digits.csv", "mnist.npz");
  put_file(pointer, "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n");
  CHECK_THROWS_WITH(load(pointer), mentions("Git LFS pointer"));
  CHECK_THROWS_WITH(load_idx(pointer), mentions("Git LFS pointer"));
  CHECK_THROWS_WITH(load_picture(pointer), mentions("Git LFS pointer"));
  CHECK_THROWS_WITH(load_npy(pointer), mentions("Git LFS pointer"));
  CHECK_THROWS_WITH(load_safetensors(pointer), mentions("Git LFS pointer"));
}

TEST_CASE("gzip may be padded with zeros, and come in several members") {
  const std::string gzipped = read_file(bundled / "t10k-labels-idx1-ubyte.gz");
  check_equal(parse_idx(gzipped + std::string(100'000, '\0')), parse_idx(gzipped));
  const std::string row = read_file(test_file("reference/formats/row.csv.gz"));
  check_samples(parse_csv(row + row + "\0\0\0"s + row + '\0'), full({3, 1}, 2.5), tensor({0, 0, 0}),
                {"oak"});
}
