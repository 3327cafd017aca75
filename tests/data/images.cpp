#include <tapegrad/data.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <numeric>

#include "support/testing.hpp"

using namespace std::string_literals;
using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

namespace {

std::string sample_image(const std::string& name) {
  return read_file(test_file("reference/pictures") / name);
}

Tensor bytes_of(const Literal& values) { return tensor(values, DType::u8); }

using Stroke = std::array<double, 4>;  // from x, y to x, y, in a unit square
using Figure = std::vector<Stroke>;
const Figure figure_one{{0.55, 0, 0.45, 1}};
const Figure figure_four{{0.6, 0, 0.1, 0.65}, {0.1, 0.65, 0.9, 0.6}, {0.6, 0, 0.65, 1}};
const Figure figure_five_in_two_strokes{{0.2, 0, 0.2, 0.45},
                                        {0.2, 0.45, 0.7, 0.6},
                                        {0.7, 0.6, 0.6, 1},
                                        {0.6, 1, 0.1, 0.95},
                                        {0.33, 0.03, 0.8, 0}};

// A grey image to draw on.
struct Page {
  Page(int height, int width, float paper = 230)
      : height(height), width(width), pixels(height * width, paper) {}

  Page& draw(const Figure& figure, double left, double top, double size, double pen,
             float ink = 30) {
    for (const auto& [x0, y0, x1, y1] : figure) {
      for (double t = 0; t <= 1; t += 0.5 / size)
        dot(left + size * std::lerp(x0, x1, t), top + size * std::lerp(y0, y1, t), pen, ink);
    }
    return *this;
  }
  void dot(double x, double y, double pen, float ink) {
    for (int row = std::max(0., y - pen); row < std::min<double>(height, y + pen); ++row) {
      for (int column = std::max(0., x - pen); column < std::min<double>(width, x + pen); ++column)
        if (std::hypot(row - y, column - x) <= pen / 2) pixels[row * width + column] = ink;
    }
  }
  Page& rule() {
    for (int y = 12; y < height; y += 31) draw({{0, 0, 1, 0.03}}, 0, y, width, 2, 150);
    return *this;
  }
  Page& scatter_specks() {
    for (const int x : {8, 70, 150}) dot(x, 6 + std::floor(x / 20.0), 3, 30);
    return *this;
  }
  // Light that falls off to one side, the edge of a shadow, and noise.
  Page& photograph() {
    for (int i = 0; i < height * width; ++i) {
      const double light =
          (1 - 0.3 * (i % width) / width) * (i / width + i % width < 170 ? 0.65 : 1);
      pixels[i] = pixels[i] * light + 12 * RandomStream(1).uniform(i);
    }
    return *this;
  }
  Tensor image() const { return kernels::reshape(tensor(pixels, DType::u8), {1, height, width}); }

  int height, width;
  std::vector<float> pixels;
};

// The cosine of the angle between two images: 1 if they are the same, 0 if they share no ink.
// Centring rounds to whole pixels, so they may lie one apart.
double likeness(const std::optional<Tensor>& a, const std::optional<Tensor>& b) {
  REQUIRE((a && b));
  const auto x = a->to_vector<double>(), y = b->to_vector<double>();
  const auto dot = [](auto& p, auto& q, int shift) {
    return std::inner_product(p.begin() + 29, p.end() - 29, q.begin() + 29 + shift, 0.);
  };
  double best = 0;
  for (const int shift : {-29, -28, -27, -1, 0, 1, 27, 28, 29})
    best = std::max(best, dot(x, y, shift));
  return best / std::sqrt(dot(x, x, 0) * dot(y, y, 0));
}

std::optional<Tensor> prepared_cleanly(const Figure& figure) {
  return prepare_digit(Page(120, 120).draw(figure, 20, 20, 80, 6).image());
}

}  // namespace

TEST_CASE("images are turned upright as Pillow turns them") {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    check_equal(decode_picture(sample_image(fmt::format("turned_{}.jpg", orientation))),
                decode_picture(sample_image(fmt::format("upright_{}.png", orientation))));
  }
  check_equal(decode_picture(sample_image("turned_6.png")),
              decode_picture(sample_image("upright_6.png")));
}

TEST_CASE("a JPEG is upright whatever precedes its EXIF data") {
  const std::string jpeg = sample_image("turned_6.jpg");
  const std::string table = jpeg.substr(jpeg.find("\xFF\xDB"), 69);
  for (const std::string& segment :
       {"\xFF\xFE\0\x04hi"s, table, "\xFF\xE1\0\x06http"s, "\xFF\xFF"s}) {
    check_equal(decode_picture(std::string(jpeg).insert(2, segment)),
                decode_picture(sample_image("upright_6.png")));
  }
}

TEST_CASE("stray bytes before a JPEG's markers are passed over") {
  const std::string jpeg = sample_image("colour_1.jpg");
  const std::string padding(300, 'x');
  for (const std::string& stray :
       {"\0\0"s, "\xFF\xD0"s, "abcdefgh\xFF\0z"s, padding + "\xFF\0\xFF\x12\xFF\xFF"s}) {
    for (const size_t place : {jpeg.size() - 2, jpeg.find("\xFF\xDA"), jpeg.size()})
      check_equal(decode_picture(std::string(jpeg).insert(place, stray)), decode_picture(jpeg));
  }
}

TEST_CASE("a colour JPEG has Pillow's colours, to within the rounding that decoders differ by") {
  for (const std::string name : {"colour_1", "colour_6"}) {
    const Tensor ours = decode_picture(sample_image(name + ".jpg"));
    const Tensor pillows = decode_picture(sample_image(name + ".png"));
    REQUIRE(ours.shape() == pillows.shape());
    CHECK(std::ranges::equal(ours.to_vector<int>(), pillows.to_vector<int>(),
                             [](int a, int b) { return std::abs(a - b) <= 2; }));
  }
}

TEST_CASE("a drawing on a transparent background stays visible") {
  check_equal(to_grey(decode_picture(sample_image("black_on_clear.png"))),
              bytes_of({{{255, 255, 204, 0}}}));
  check_equal(to_grey(decode_picture(sample_image("white_on_clear.png"))),
              bytes_of({{{0, 0, 51, 255}}}));
}

TEST_CASE("each image format is read, or refused by name") {
  for (const std::string& file : {sample_image("red_blue.bmp"), sample_image("red_blue.gif"),
                                  "P6 2 1 255\n\xFF\0\0\0\0\xFF"s, "P3 2 1 1 1 0 0 0 0 1"s}) {
    check_equal(decode_picture(file), bytes_of({{{255, 0}}, {{0, 0}}, {{0, 255}}}));
  }
  CHECK_THROWS_WITH(decode_picture(sample_image("red_blue.tiff")), mentions("TIFF"));
  CHECK_THROWS_WITH(decode_picture(sample_image("red_blue.webp")), mentions("WebP"));
  CHECK_THROWS_WITH(decode_picture("\0\0\0\x18"
                                   "ftypheic"s),
                    mentions("HEIC files cannot be read; convert"));
  CHECK_THROWS_WITH(decode_picture("hello"), mentions("not a PNG"));
  CHECK_THROWS_WITH(load_picture("no-such.png"), mentions("no-such.png"));
}

TEST_CASE("PGM with any maximum, and PBM") {
  const Tensor ramp = bytes_of({{{0, 51, 255}}});
  check_equal(decode_picture("P5 3 1 15\n\0\x03\x0F"s), ramp);
  check_equal(decode_picture("P5\n# note\n3 1\n1000\n\0\0\0\xC8\x03\xE8"s), ramp);
  check_equal(decode_picture("P2\r\n3 1\r\n5\r\n0 1 5\r\n"), ramp);
  check_equal(decode_picture("P5 2 1 255\n\n "), bytes_of({{{10, 32}}}));
  check_equal(decode_picture("P4 2 2\n\x80\x40"), bytes_of({{{0, 255}, {255, 0}}}));
  check_equal(decode_picture("P1 2 2\n1001"), bytes_of({{{0, 255}, {255, 0}}}));
  CHECK_THROWS_WITH(decode_picture("P2 1 1 5 6"), mentions("above its maximum"));
}

TEST_CASE("a comment may follow a PNM's header, and samples may look like one") {
  for (const std::string gap : {"# note\n", "# note\n\n", " # note\r\n", "\n# one\n# two\n"}) {
    check_equal(decode_picture("P5 2 1 255" + gap + "\x01\x02"), bytes_of({{{1, 2}}}));
    check_equal(decode_picture("P4 2 1" + gap + "\x80"), bytes_of({{{0, 255}}}));
  }
  check_equal(decode_picture("P5 2 1 255\n#\n"), bytes_of({{{35, 10}}}));
  check_equal(decode_picture("P5 2 1 255\n#\n\n"), bytes_of({{{35, 10}}}));
}

TEST_CASE("a large image is resized without seams") {
  const Tensor rows = kernels::cast(randint(128, {1, 500, 1}), DType::u8);
  const Tensor large = resize(kernels::expand(rows, {1, 500, 3000}), 250, 3);
  const auto from = rows.to_vector<int>(), to = large.to_vector<int>();
  int worst = 0;
  for (int y = 0; y < 250; ++y)
    worst = std::max(worst, std::abs(2 * to[3 * y] - from[2 * y] - from[2 * y + 1]));
  CHECK(worst <= 1);
}

TEST_CASE("an image that is cut short or too large is refused") {
  for (const std::string& file : {sample_image("red_blue.bmp"), sample_image("turned_1.jpg"),
                                  sample_image("upright_1.png"), "P5 3 2 255\nabcdef"s}) {
    for (size_t size = 0; size + 2 < file.size(); ++size)
      REQUIRE_THROWS_AS(decode_picture(file.substr(0, size)), Error);
  }
  CHECK_THROWS_WITH(decode_picture("P5 30000 30000 255\n"), mentions("limit"));
  std::string png = sample_image("upright_1.png");
  png[18] = png[22] = 0x10;  // adds 4,096 to the width and the height
  CHECK_THROWS_WITH(decode_picture(png), mentions("cannot hold"));
}

TEST_CASE("images are written, resized and made grey") {
  const TemporaryFolder folder;
  const Tensor colour = kernels::cast(randint(256, {3, 5, 7}), DType::u8);
  save_png(colour, folder / "a.png");
  check_equal(load_picture(folder / "a.png"), colour);
  check_equal(decode_picture(encode_png(tensor({{-1, 0.2, 2}}))), bytes_of({{{0, 51, 255}}}));
  check_equal(resize(bytes_of({{{0, 30, 60}, {60, 90, 120}}}), 1, 2), bytes_of({{{40, 80}}}));
  check_equal(resize(bytes_of({{{0, 100}}}), 1, 4), bytes_of({{{0, 25, 75, 100}}}));
  check_equal(to_grey(bytes_of({{{100, 0}}, {{0, 100}}, {{0, 0}}})), bytes_of({{{30, 59}}}));
}

TEST_CASE("a prepared digit has MNIST's form") {
  const std::optional<Tensor> digit = prepared_cleanly(figure_four);
  REQUIRE(digit);
  REQUIRE(digit->shape() == Shape{1, 28, 28});
  const auto pixels = digit->to_vector<double>();
  double mass = 0, x = 0, y = 0;
  int top = 28, bottom = 0;
  for (int i = 0; i < 784; ++i) {
    mass += pixels[i];
    x += pixels[i] * (i % 28);
    const auto row = i / 28;
    y += pixels[i] * row;
    if (pixels[i] > 0) top = std::min(top, i / 28);
    if (pixels[i] > 0) bottom = i / 28 + 1;
  }
  CHECK(bottom - top == 20);
  CHECK(x / mass == Approx(14).margin(0.5));
  CHECK(y / mass == Approx(14).margin(0.5));
  CHECK(std::ranges::max(pixels) == Approx(1).margin(0.01));
}

TEST_CASE("MNIST's own digits pass unchanged") {
  const Batch digits = load_mnist(test_file("../examples/digits/sample")).test.first(200).all();
  for (int i = 0; i < 200; ++i) {
    const Tensor digit = kernels::select(digits.inputs, 0, i);
    check_close(prepare_digit(decode_picture(encode_png(digit))).value(), digit, 1e-6);
  }
}

TEST_CASE("enlarged MNIST digits keep their junctions and filled loops") {
  const Dataset digits = load_mnist(test_file("../examples/digits/sample")).train;
  for (int64_t i = 30; i < 50; ++i) {
    INFO("digit " << i);
    const Tensor image = kernels::select(digits.stored({&i, 1}).inputs, 0, 0);
    CHECK(likeness(prepare_digit(resize(image, 120, 120)), image) > 0.85);
  }
}

TEST_CASE("a digit comes out the same whatever the pen, paper and light") {
  const std::optional<Tensor> clean = prepared_cleanly(figure_four);
  const auto check_same = [&](const std::string& what, const Page& page) {
    INFO(what);
    CHECK(likeness(prepare_digit(page.image()), clean) > 0.85);
  };
  check_same("hairline", Page(160, 200).draw(figure_four, 60, 30, 100, 1.5));
  check_same("marker", Page(160, 200).draw(figure_four, 60, 30, 100, 16));
  check_same("small, in a corner", Page(160, 200).draw(figure_four, 160, 120, 30, 2));
  check_same("cropped close", Page(40, 33).draw(figure_four, -3, 1, 38, 3));
  check_same("chalk", Page(160, 200, 40).draw(figure_four, 60, 30, 100, 6, 220));
  check_same("pencil", Page(160, 200).draw(figure_four, 60, 30, 100, 3, 190));
  check_same("photo",
             Page(160, 200).rule().scatter_specks().draw(figure_four, 60, 45, 90, 4).photograph());
  CHECK(likeness(prepared_cleanly(figure_five_in_two_strokes), clean) < 0.6);
}

TEST_CASE("a blank image has no digit") {
  for (const Page& page : {Page(1, 1), Page(28, 28, 0), Page(3, 500), Page(160, 200).photograph(),
                           Page(160, 200).rule().scatter_specks().photograph()}) {
    CHECK_FALSE(prepare_digit(page.image()));
  }
  CHECK(prepare_digits(Page(50, 90).image()).empty());
  CHECK_THROWS_WITH(prepare_digit(zeros({28, 28})), mentions("u8 [1 or 3"));
}

TEST_CASE("a row of digits is read from left to right") {
  const std::array figures{figure_five_in_two_strokes, figure_one, figure_four};
  Page page(130, 270);
  for (int i = 0; i < 3; ++i) page.draw(figures[i], 10 + 80 * i, 35 - 4 * i, 75, 4);
  const std::vector<Tensor> digits = prepare_digits(page.scatter_specks().image());
  REQUIRE(digits.size() == 3);
  for (int i = 0; i < 3; ++i) CHECK(likeness(digits[i], prepared_cleanly(figures[i])) > 0.85);
}
