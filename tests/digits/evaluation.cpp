#include "common/output.hpp"
#include "program.hpp"
#include "tables.hpp"

using namespace digits;
using namespace digits::testing;

TEST_CASE("data without a test part is split, and eval keeps to what the model has not seen") {
  const Workplace here;
  const std::string header = stripes_csv(0, 4);
  here.write("data.csv", stripes_csv(100, 4));
  const Outcome training = here.succeed(quick + "--data data.csv --batch-size 4 --out run --json");
  CHECK_THAT(training.err, mentions("4 classes") && mentions("held out"));
  const Json tested = here.result_of("eval --weights run");
  CHECK(tested["test_samples"] == 20);
  CHECK(tested["test_loss"] == training.objects().back()["test_loss"]);
  here.run("eval --weights run --data bundled").check_refused("the model takes [1, 6, 6]");

  copy(here / "run/model.safetensors", here / "alone");
  const auto scored_of = [&](const std::string& rows) {
    here.write("data.csv", header + rows);
    return here.result_of("eval --weights alone --data data.csv")["test_samples"];
  };
  CHECK(scored_of(stripe_rows(100, 103, 4)) == 3);
  CHECK(scored_of(stripe_rows(0, 101, 4)) == 21);
  CHECK(here.result_of("eval --weights run")["test_samples"] == 21);
  CHECK(scored_of(stripe_rows(50, 105, 4) + stripe_rows(0, 50, 4)) == 25);
  CHECK(scored_of(stripe_rows(0, 100, 4) + stripe_rows(0, 100, 4)) == 40);
}

TEST_CASE("training images that were edited do not pass for test images") {
  const Workplace here;
  std::string table = stripes_csv(100, 4);
  here.write("data.csv", table);
  here.succeed(quick + "--data data.csv");
  for (size_t at = 0; (at = table.find(",1,", at)) != std::string::npos;) table[at + 1] = '2';
  here.write("data.csv", table);
  here.run("eval").check_refused("gone or altered");
}

TEST_CASE("a test image that is also a training image is not scored") {
  const Workplace here;
  here.write("data/train.csv", stripes_csv(50, 2));
  here.write("data/test.csv", stripes_csv(0, 2) + stripe_rows(40, 57, 2));
  const Outcome training = here.succeed(quick + "--data data --json");
  CHECK_THAT(training.err, mentions("copies of training ones: 10"));
  CHECK(training.objects().back()["test_samples"] == 7);
  CHECK(here.result_of("eval")["test_samples"] == 7);
  here.run("eval --data data/train.csv").check_refused("trained on all");
}

TEST_CASE("data with no test image of its own gives a model, but no accuracy") {
  const Workplace here;
  here.write("data/train.csv", stripes_csv(50, 2));
  here.write("data/test.csv", stripes_csv(10, 2));
  const Json trained = here.result_of(quick + "--data data --out run");
  CHECK(trained["test_samples"] == 0);
  CHECK_FALSE(trained.contains("test_accuracy"));
  CHECK_THAT(here.succeed("train --resume --out run").out, mentions("no test accuracy"));
  here.run("eval --weights run").check_refused("trained on all");
}
