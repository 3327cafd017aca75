#include "common/output.hpp"
#include "program.hpp"
#include "tables.hpp"

using namespace tapegrad;
using namespace digits;
using namespace digits::testing;
namespace fs = std::filesystem;

namespace {

/// Copies a stopped run to run/, and points its recipe to the data that came along.
void copy_run(const Workplace& here, const std::string& name) {
  copy(tapegrad::testing::test_file("reference/format-1/" + name), here / "run",
       fs::copy_options::recursive);
  Json recipe = Json::parse(here.read("run/recipe.json"));
  recipe["data"] = here / "run" / recipe["data"].get<std::string>();
  here.write("run/recipe.json", recipe.dump());
}

}  // namespace

TEST_CASE("a model and a stopped run from the first release still work") {
  const Workplace here;
  copy(tapegrad::testing::test_file("reference/format-1"), here.path(),
       std::filesystem::copy_options::recursive);
  // PyTorch's scores for this model, from score_digits of interop/check.py.
  constexpr double loss = 0.313459, accuracy = 0.920;
  const Json scored = here.result_of("eval --weights digits-model.safetensors");
  CHECK(scored["test_loss"].get<double>() == Approx(loss).margin(1e-5));
  CHECK(scored["test_accuracy"].get<double>() == Approx(accuracy));

  const std::vector<Json> resumed = here.succeed("train --resume --out digits --json").objects();
  REQUIRE(resumed.size() == 2);
  CHECK(resumed[0]["epoch"] == 3);
  // Another instruction set rounds otherwise in each of the steps that were left.
  CHECK(resumed[1]["test_loss"].get<double>() == Approx(loss).margin(1e-3));
}

TEST_CASE("runs of the first release go on reading their data as they did") {
  // The losses are PyTorch's, on pixels divided by 255, in the order in which they are stored.
  const auto [name, loss] = GENERATE(table<std::string, double>({
      {"digits-table", 0.172913},
      {"digits-emnist", 0.759125},
  }));
  CAPTURE(name);
  const Workplace here;
  copy_run(here, name);
  const Json scored = here.result_of("eval --weights run/final-model.safetensors");
  CHECK(scored["test_loss"].get<double>() == Approx(loss).margin(1e-5));

  CHECK_THAT(here.succeed("train --resume --out run").err, mentions("resuming"));
  const TensorFile resumed = load_safetensors(here / "run/model.safetensors");
  for (const auto& [part, weights] :
       load_safetensors(here / "run/final-model.safetensors").tensors) {
    REQUIRE(resumed.find(part) != nullptr);
    tapegrad::testing::check_close(*resumed.find(part), weights, 1e-4);
  }
  CHECK(here.result_of("eval --weights run")["test_loss"].get<double>() ==
        Approx(loss).margin(1e-4));
  here.succeed("train --resume --out run");
}

TEST_CASE("a run of the first release that has ended keeps its model") {
  const Workplace here;
  copy_run(here, "digits-table");
  remove(here / "run/checkpoint.safetensors");
  copy(here / "run/final-model.safetensors", here / "run/model.safetensors");
  CHECK(here.result_of("train --resume --out run")["test_samples"] == 4);
  CHECK(here.same_bytes("run/model.safetensors", "run/final-model.safetensors"));

  for (const int label : {0, 1}) {  // the stripe of class 0, then that of class 1
    std::string image = "P5 6 6 255\n" + std::string(36, '\0');
    image.replace(11 + 6 * label, 6, 6, '\x10');
    here.write("image.pgm", image);
    CHECK(here.result_of("predict --weights run --prepare resize image.pgm")["digit"] == label);
  }
}

TEST_CASE("a model of the first release is not scored on its training images") {
  const Workplace here;
  copy_run(here, "digits-table");
  const std::string eval = "eval --weights run/final-model.safetensors";
  const std::string table = here.read("run/data.csv");
  const size_t header = table.find('\n') + 1;
  std::string new_row = "1";
  for (int pixel = 0; pixel < 36; ++pixel) new_row += ",9";
  const std::string longer_at_top = table.substr(0, header) + new_row + "\n" + table.substr(header);

  here.write("copy.csv", longer_at_top);
  CHECK(here.result_of(eval + " --data copy.csv")["test_samples"] == 4 + 1);
  here.write("run/data.csv", table + new_row);
  CHECK(here.result_of(eval)["test_samples"] == 4 + 1);
  here.write("run/data.csv", longer_at_top);
  here.run(eval).check_refused("has changed");
}

TEST_CASE("a run of the first release recognises its folders of images") {
  const Workplace here;
  copy_run(here, "digits-images");
  CHECK_THAT(here.succeed("train --resume --out run").err, mentions("resuming"));
  CHECK(here.result_of("eval --weights run")["test_samples"] == 2);
}
