#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>

#include <functional>

#include "common/output.hpp"
#include "program.hpp"
#include "tables.hpp"

using namespace tapegrad;
using namespace digits;
using namespace digits::testing;

namespace {

/// A pixel of a stripe image in 0..16. Only the first 100 images reach beyond 12.
int level(int image, int pixel) {
  if (pixel / 6 == image % 2) return image < 100 ? 16 : 12;
  return pixel < 28 ? 0 : (image >> (pixel - 28) & 1) * 4;
}

/// Rows of a label and the 36 values that `value` gives for an image.
std::string rows_of(int first, int end, const std::function<double(int image, int pixel)>& value) {
  std::string rows;
  for (int image = first; image < end; ++image) {
    rows += image % 2 == 0 ? "even" : "odd";
    for (int pixel = 0; pixel < 36; ++pixel) rows += fmt::format(",{}", value(image, pixel));
    rows += "\n";
  }
  return rows;
}

}  // namespace

TEST_CASE("the pixel range comes from the data, is printed, and stays with the model") {
  const auto [scale, offset, range] =
      GENERATE(table<double, double, std::string>({{1, 0, "0..16"}, {0.125, -1, "-1..1"}}));
  const auto stored = [scale = scale, offset = offset](int image, int pixel) {
    return level(image, pixel) * scale + offset;
  };
  const auto fraction = [](int image, int pixel) { return level(image, pixel) / 16.0; };
  const Workplace here;
  here.write("stored.csv", rows_of(0, 100, stored));
  here.write("fractions.csv", rows_of(0, 100, fraction));
  const Outcome training = here.succeed(quick + "--batch-size 8 --data stored.csv --out a --json");
  CHECK_THAT(training.err, mentions(range));
  CHECK(training.objects().back()["test_loss"] ==
        here.result_of(quick + "--batch-size 8 --data fractions.csv --out b")["test_loss"]);

  // These images are dimmer, so by themselves they would suggest another range.
  copy(here / "a/model.safetensors", here / "alone");
  here.write("stored.csv", rows_of(100, 120, stored));
  here.write("dim.csv", rows_of(100, 120, fraction));
  const Outcome testing = here.succeed("eval --weights alone --data stored.csv --json");
  CHECK_THAT(testing.err, mentions(range));
  CHECK(testing.objects().back()["test_loss"] ==
        here.result_of("eval --weights b --data dim.csv --pixel-range 0,1")["test_loss"]);

  // White in an image file is the top of the range. The loss of one sample is -log(confidence).
  const auto stripe = [](int /*image*/, int pixel) { return pixel < 6 ? 1.0 : 0.0; };
  here.write("one.csv", rows_of(0, 1, stripe));
  here.write("one.pgm", "P5 6 6 255\n" + std::string(6, '\xff') + std::string(30, '\0'));
  const double loss = here.result_of("eval --weights b --data one.csv")["test_loss"];
  const Json answer = here.result_of("predict --weights alone --prepare resize one.pgm");
  CHECK(answer["class"] == "even");
  CHECK(answer["confidence"].get<double>() == Approx(std::exp(-loss)).margin(1e-6));
}

TEST_CASE("a table of measurements is not distorted as if it held images") {
  const Workplace here;
  std::string fractional, whole;
  for (int i = 0; i < 60; ++i) {
    fractional += fmt::format("{}.1,3.{},1.4,0.{},kind{}\n", 4 + i % 3, i % 7, i % 10, i % 3);
    whole +=
        fmt::format("{},{},{},{},kind{}\n", 100 * (i % 3), i, 60 - i, 200 - 100 * (i % 3), i % 3);
  }
  here.write("fractional.csv", fractional);
  here.write("whole.csv", whole);
  here.run("train --data fractional.csv").check_refused("table");
  here.run("train --data whole.csv").check_refused("table");
  const std::string as_pixels = "train --data whole.csv --pixel-range 0,255";
  here.run(as_pixels).check_refused("--augment none");
  CHECK(here.result_of(as_pixels + " --augment none --hidden 32")["test_accuracy"] == 1);
}

TEST_CASE("flags settle the layout of a file, and its run remembers them") {
  const Workplace here;
  here.write("plain.csv", stripes_csv(50, 2));
  const Json plain = here.result_of(quick + "--data plain.csv");

  // The labels are in the middle, under a heading that says nothing, and the images are transposed.
  std::string table;
  for (int image = -1; image < 50; ++image) {
    for (int pixel = 0; pixel < 36; ++pixel) {
      if (pixel == 8) table += image < 0 ? "kind:" : fmt::format("{}:", image % 2);
      table += image < 0 ? fmt::format("p{}", pixel)
                         : std::to_string(stripe_pixel(image, pixel % 6 * 6 + pixel / 6, 2));
      table += pixel < 35 ? ":" : "\n";
    }
  }
  here.write("odd.csv", table);
  here.run(quick + "--data odd.csv").check_refused("--separator");
  const std::string flags = "--data odd.csv --separator : --header yes --transposed yes " +
                            GENERATE(as<std::string>(), "--label kind", "--label-column 08");
  CHECK(here.result_of(quick + "--out run " + flags)["test_loss"] == plain["test_loss"]);
  CHECK(here.result_of("eval --weights run")["test_loss"] == plain["test_loss"]);
  CHECK(here.result_of("eval --weights run --data plain.csv --transposed no")["test_loss"] ==
        plain["test_loss"]);
  here.succeed("train --resume --out run");
  here.succeed("train --resume --out run " + flags);
  here.run("train --resume --out run --header no").check_refused("--header");
  here.run("train --resume --out run --pixel-range 0,300").check_refused("--pixel-range");
}

TEST_CASE("eval matches the columns of a table by their headings") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  const Json trained = here.result_of(quick + "--data data.csv");
  std::string backwards;
  for (int image = -1; image < 50; ++image) {
    for (int pixel = 35; pixel >= 0; --pixel) {
      backwards += image < 0 ? fmt::format("pixel{},", pixel)
                             : fmt::format("{},", stripe_pixel(image, pixel, 2));
    }
    backwards += image < 0 ? "label\n" : fmt::format("{}\n", image % 2);
  }
  here.write("backwards.csv", backwards);
  CHECK(here.result_of("eval --data backwards.csv")["test_loss"] == trained["test_loss"]);
}
