#include <tapegrad/autograd.hpp>
#include <tapegrad/tensor/files.hpp>

#include <cmath>

#include "compare/claim.hpp"
#include "compare/compare.hpp"
#include "support/testing.hpp"
#include "train/report.hpp"

using namespace digits;

namespace {

bool says(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

Run run_ending_at(double accuracy, double rate = 0.1) {
  return {.rate = rate, .readings = {{.step = 30, .loss = 1 - accuracy, .accuracy = accuracy}}};
}

/// A sweep in which accuracy peaks at `peak`, and rates above `limit` diverge.
Sweep sweep_towards(double guess, double peak, double limit = 1e9) {
  return sweep_rates(guess, [=](double rate) {
    return run_ending_at(rate > limit ? NAN : 1 / (1 + std::abs(std::log(rate / peak))), rate);
  });
}

/// Three classes of 4 by 4 images, each brighter than the last.
data::Dataset shades(int64_t size, uint64_t seed) {
  const Tensor labels = randint(0, 3, {size}, RandomStream(seed));
  const Tensor noise = rand({size, 1, 4, 4}, DType::f32, RandomStream(seed + 1));
  return {(noise + reshape(labels, {size, 1, 1, 1})) / 3, labels, {"dark", "grey", "<u>"}};
}

}  // namespace

TEST_CASE("a sweep widens until its best rate has a neighbour on each side") {
  CHECK(sweep_towards(0.01, 0.01).runs.size() == 5);
  for (const double peak : {3e-5, 0.001, 0.01, 0.1, 3.0}) {
    const Sweep sweep = sweep_towards(0.01, peak);
    CHECK(sweep.best().rate == peak);
    CHECK_FALSE(sweep.best_at_edge());
    CHECK(std::ranges::is_sorted(sweep.runs, {}, &Run::rate));
  }
  CHECK(sweep_towards(0.01, 1e4).best_at_edge());
  CHECK(sweep_towards(1, 1, 0.04).best().rate == 0.03);  // all of the first five diverge
}

TEST_CASE("the verdict on the claim follows the numbers") {
  const auto trial = [](double descent, double adam) {
    return Trial{"trial", run_ending_at(descent), run_ending_at(adam)};
  };
  CHECK(trial(0.79, 0.94).verdict() == Verdict::holds);
  CHECK(trial(0.85, 0.95).verdict() == Verdict::smaller_lead);
  CHECK(trial(0.50, 0.90).verdict() == Verdict::smaller_lead);
  CHECK(trial(0.995, 0.999).verdict() == Verdict::level);
  CHECK(trial(0.99, NAN).verdict() == Verdict::reversed);
  CHECK(says(trial(0.7, 0.95).finding(), "Adam leads by 25.0 points"));
  CHECK(says(trial(0.95, 0.9).finding(), "Descent leads by 5.0 points"));
  CHECK(says(trial(0.95, 0.9).finding(), "Descent reaches 94% by step 30; Adam stays below 94%"));

  const auto conclusion = [](const Trial& equal, const Trial& best) {
    return ClaimTest{.trials = {equal, best}}.conclusion();
  };
  CHECK(says(conclusion(trial(0.7, 0.95), trial(0.7, 0.95)), "holds even"));
  CHECK(says(conclusion(trial(0.7, 0.95), trial(0.99, 0.99)), "holds only"));
  CHECK(says(conclusion(trial(0.9, 0.95), trial(0.99, 0.99)), "No trial"));
}

TEST_CASE("compared runs start from the same weights and take the same batches") {
  const Lab lab({.train = shades(120, 1), .test = shades(30, 3)});
  CHECK(lab.training().size() + lab.validation().size() == 120);
  const Method method{
      .optimizer = "adam", .samples = lab.training(), .batch_size = 16, .epochs = 2};
  const Sweep sweep = lab.sweep(method);
  const Run again = lab.trace(method, sweep.best().rate, lab.validation(), Spacing::logarithmic);
  CHECK(again.last().step == 12);
  CHECK(again.last().loss == sweep.best().last().loss);

  const Method reckless{.optimizer = "sgd", .samples = lab.training(), .epochs = 3};
  CHECK(std::isnan(lab.trace(reckless, 1e30, lab.validation(), Spacing::linear).test_accuracy));
  CHECK_THROWS_AS(Lab({.train = shades(9, 1), .test = shades(9, 3)}), Error);
}

TEST_CASE("a run's report shows the most confident mistakes first") {
  // The outputs are the three pixels, so each sample's guess and confidence are known.
  const Architecture architecture{.input = {1, 1, 3}, .classes = {"a", "b", "<u>"}};
  Model model{architecture, build_network(architecture)};
  assign(model.network.parameters().at(0).tensor, eye(3));
  assign(model.network.parameters().at(1).tensor, 0);
  const Tensor odds = tensor({{5., 1., 1.}, {1., 2., 1.}, {1., 1., 8.}, {1., 3., 1.}});
  const data::Dataset test(reshape(log(odds), {4, 1, 1, 3}), tensor({0, 0, 1, 1}));

  const testing::TemporaryFolder folder;
  write_report(folder / "report.html", model, {}, test, "<u>");
  const std::string page = read_file(folder / "report.html");
  CHECK(says(page, "<b>50.00%</b>test accuracy"));
  CHECK(says(page, "b → &lt;u&gt;"));
  REQUIRE(says(page, "50.0% sure"));
  CHECK(page.find("80.0% sure") < page.find("50.0% sure"));
  CHECK_FALSE(says(page, "<u>"));
}

TEST_CASE("compare writes its page, but not over another") {
  const testing::TemporaryFolder folder;
  std::string table = "label,a,b,c,d\n";
  for (int row = 0; row < 90; ++row) {
    table += fmt::format("{},{},{},0,255\n", row % 2, 200 * (row % 2), row);
  }
  write_file(folder / "tiny.csv", table);
  const CompareOptions options{.data = (folder / "tiny.csv").string(),
                               .file = {.pixel_range = tapegrad::data::PixelRange{}},
                               .out = folder.path()};

  write_file(folder / "report.html", "precious");
  CHECK_THROWS_AS(compare(options), Error);
  CHECK(read_file(folder / "report.html") == "precious");

  std::filesystem::remove(folder / "report.html");
  compare(options);
  const std::string page = read_file(folder / "report.html");
  for (const char* part : {"RMSProp", "one sample", "at their best rates", "not the claim"}) {
    CHECK(says(page, part));
  }
}
