#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>

#include "common/bundled.hpp"
#include "common/digit_style.hpp"
#include "common/output.hpp"
#include "program.hpp"

using namespace tapegrad;
using namespace digits;
using namespace digits::testing;

namespace {

/// Bundled test digit number `index`, as dark ink on a larger white sheet, and its label.
std::pair<Tensor, int> handwritten(int64_t index) {
  static const data::Dataset samples = bundled_digits().test;
  const data::Batch sample = samples.stored(std::array{index});
  const Tensor dark = to(255 - to(sample.inputs[0], DType::i64), DType::u8);
  return {data::resize(dark, 112, 112), sample.targets.item<int>()};
}

void train_on_bundled(const Workplace& here) {
  here.succeed("train --hidden 64 --epochs 4 --lr 0.01 --batch-size 64");
}

}  // namespace

TEST_CASE("predict reads images, and goes on past a bad one") {
  const Workplace here;
  train_on_bundled(here);
  constexpr int count = 20;
  std::string files;
  for (int i = 0; i < count; ++i) {
    data::save_png(handwritten(i).first, here / fmt::format("{}.png", i));
    files += fmt::format(" {}.png", i);
  }
  data::save_png(full({1, 50, 50}, 255, DType::u8), here / "blank.png");
  here.write("cut.png", here.read("0.png").substr(0, 100));

  const Outcome outcome = here.run("predict --json cut.png blank.png" + files);
  outcome.check_refused("cut.png");
  const std::vector<Json> answers = outcome.objects();
  REQUIRE(answers.size() == 2 + count);
  CHECK(answers[0]["digit"].is_null());
  CHECK(answers[1]["error"] == "no digit found");
  int right = 0;
  for (int i = 0; i < count; ++i) {
    const Json& answer = answers[2 + i];
    CHECK(answer["file"] == fmt::format("{}.png", i));
    REQUIRE(answer["runners_up"].size() == 2);
    CHECK(answer["confidence"] >= answer["runners_up"][0]["confidence"]);
    if (answer["digit"] == handwritten(i).second) ++right;
  }
  CHECK(right >= 16);

  const Outcome text = here.succeed("predict 0.png blank.png 0.png --show --save-inputs seen");
  CHECK_THAT(text.out, mentions(fmt::format("0.png: {} (", answers[2]["digit"].get<int>())) &&
                           mentions("█") && mentions("blank.png: no digit found"));
  CHECK(data::load_picture(here / "seen/0.seen.png").shape() == Shape{1, 28, 28});
  CHECK(here.has("seen/0.seen-2.png"));

  data::save_png(cat({handwritten(0).first, handwritten(1).first, handwritten(2).first}, 2),
                 here / "row.png");
  const Json row = here.result_of("predict --multi row.png");
  CHECK(row["digits"].size() == 3);
  std::string one_by_one;
  for (int i = 0; i < 3; ++i) one_by_one += answers[2 + i]["class"].get<std::string>();
  CHECK(row["text"] == one_by_one);
}

TEST_CASE("predict frames a digit as the training images are framed") {
  const data::Dataset samples = bundled_digits().train.first(500);
  CHECK(measure_style(samples).frame == 28);
  CHECK_FALSE(measure_style(samples).dark_ink);

  // Dark bars, which reach from edge to edge.
  std::string table;
  for (int image = 0; image < 20; ++image) {
    table += image % 2 == 0 ? "flat" : "upright";
    for (int pixel = 0; pixel < 100; ++pixel) {
      table += fmt::format(",{}", (image % 2 == 0 ? pixel / 10 : pixel % 10) == 4 ? image : 255);
    }
    table += "\n";
  }
  const Workplace here;
  here.write("bars.csv", table);
  here.succeed("train --data bars.csv --hidden none --epochs 1");
  const Tensor sheet = full({1, 100, 100}, 255, DType::u8);
  assign(narrow(narrow(sheet, 1, 30, 40), 2, 45, 8), 0);
  data::save_png(sheet, here / "bar.png");
  here.succeed("predict bar.png --save-inputs .");
  const Tensor seen = data::load_picture(here / "bar.seen.png")[0];
  for (const int row : {0, 9}) {
    CHECK(seen[row][0].item<int>() == 255);
    CHECK(amin(seen[row], 0).item<int>() < 128);
  }
}

TEST_CASE("classes are named after folders, and names stay text") {
  const Workplace here;
  const std::string dark = "<script>\"dark\"", light = "=007,light";
  for (int i = 0; i < 10; ++i) {
    here.write(fmt::format("images/{}/{}.png", dark, i),
               data::encode_png(full({1, 9, 9}, i, DType::u8)));
    here.write(fmt::format("images/{}/{}.png", light, i),
               data::encode_png(full({1, 9, 9}, 255 - i, DType::u8)));
  }
  here.write("images/.DS_Store", "stray");
  const Json trained = here.result_of(
      "train --data images --prepare resize --hidden none --augment none --lr 0.01 --out run");
  CHECK(trained["test_accuracy"] == 1);
  CHECK(here.read("run/report.html").find(dark) == std::string::npos);

  here.write("odd\x1b\xff.png", data::encode_png(zeros({1, 30, 40}, DType::u8)));
  const Json answer = here.result_of("predict --weights run odd*.png");
  CHECK(answer["class"] == dark);
  CHECK(answer["runners_up"][0]["digit"] == light);
  CHECK(here.succeed("predict --weights run odd*.png").out.find('\x1b') == std::string::npos);
}

TEST_CASE("paths and class names need not be UTF-8") {
  const Workplace here;
  const auto write_class = [&](const std::string& name, int shade) {
    for (int i = 0; i < 10; ++i) {
      here.write(fmt::format("donn\xe9/{}/{}.png", name, i),
                 data::encode_png(full({1, 9, 9}, shade + i, DType::u8)));
    }
  };
  write_class("caf\xe9", 0);
  write_class("milk", 240);
  const std::string train = "train --data donn* --prepare resize --hidden none --epochs 2 ";
  const Json trained = here.result_of(train + "--out run");
  CHECK(here.result_of("eval --weights run")["test_loss"] == trained["test_loss"]);
  here.succeed("train --resume --out run");
  here.succeed(train + "--resume --out run");
  CHECK_THAT(here.succeed("predict --weights run donn*/milk/0.png").out, mentions("caf\\xe9"));

  write_class("caf\xe8", 100);
  CHECK_THAT(here.succeed(train).err, mentions("3 classes"));
}
