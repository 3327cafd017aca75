#include "eval/eval.hpp"

#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/print.hpp>

#include <nlohmann/json.hpp>

#include "common/recipe.hpp"
#include "common/results.hpp"
#include "common/runs.hpp"

namespace digits {
namespace {

std::string source_of_run(const std::filesystem::path& weights) {
  const std::filesystem::path recipe = weights.parent_path() / run_file::recipe;
  return std::filesystem::exists(recipe) ? load_recipe(recipe).data : std::string(bundled_data);
}

// Data without a test part is all for testing, unless the model has learnt from the rest of it.
data::Dataset unseen_part(const Data& data, const Model& model) {
  if (data.fingerprint == model.trained_on) return with_test_part(data).test;
  return data.test.empty() ? data.train : data.test;
}

}  // namespace

int eval(const EvalOptions& options) {
  const std::filesystem::path weights = find_weights(options.weights);
  Model model = load_model(weights);
  const Shape input = model.architecture.input;
  const std::string source = options.data.empty() ? source_of_run(weights) : options.data;
  const Data data = load_as_given(source, model.architecture.prepare, input);
  const data::Dataset samples = unseen_part(data, model);
  if (samples.input_shape() != input) {
    fail(source, "its images are {}, but the model takes {}", samples.input_shape(), input);
  }
  log_info(fmt::format("testing on {} images from {}", samples.size(), describe_source(source)));

  const Scores test = score(model, samples.with_classes(model.architecture.classes));
  if (options.json) {
    Json outcome = test_as_json(test);
    outcome["model"] = weights.string();
    print_json(outcome);
  } else {
    print_line(describe_test(test));
  }
  return 0;
}

}  // namespace digits
