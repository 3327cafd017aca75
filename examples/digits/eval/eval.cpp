#include "eval/eval.hpp"

#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/print.hpp>

#include <nlohmann/json.hpp>

#include "common/digests.hpp"
#include "common/format_1.hpp"
#include "common/recipe.hpp"
#include "common/results.hpp"
#include "common/runs.hpp"

namespace digits {
namespace {

/// The data to test on.
struct Source {
  std::string name;
  std::optional<Recipe> run;  ///< that of the model, unless it has left its folder

  bool is_of_run() const { return run && run->data == name; }
};

Source choose_source(const std::string& given, const std::filesystem::path& weights) {
  const FoundFile recipe = recipe_beside(weights);
  Source source{given, recipe ? std::optional(load_recipe(*recipe)) : std::nullopt};
  if (given.empty()) source.name = source.run ? source.run->data : std::string(bundled_data);
  return source;
}

// The layout of the run's file says nothing of another file's, but pixels must mean the same.
data::Splits load_for(const Model& model, const Source& source, const Json& file_flags) {
  DataOptions options{.prepare = model.architecture.prepare,
                      .image_shape = model.architecture.input,
                      .flags = source.is_of_run() ? source.run->file : FileFlags{},
                      .like = model.trained_on.format,
                      .transposed = model.trained_on.transposed,
                      .style = model.trained_on.style};
  options.flags.update(file_flags);
  if (options.transposed == true && !options.flags.transposed) {
    log_info("CSV, IDX and .npz files are read with --transposed yes, as in training");
  }
  return model.is_of_format_1() ? format_1::load_as_given(source.name, options)
                                : load_as_given(source.name, options);
}

// A model of format 1 does not list its training images, so they are sought in its data.
std::string training_images_of_format_1(const Model& model, const Source& source,
                                        const data::Splits& given) {
  const std::string& fingerprint = model.trained_on.fingerprint;
  std::optional<data::Splits> original;
  if (source.run && !source.is_of_run()) {
    try {
      const Source own{source.run->data, source.run};
      original = format_1::find_data(fingerprint, load_for(model, own, Json::object()));
    } catch (const Error&) {  // the run's data may have moved, and be the one that is given
    }
  }
  if (!original) original = format_1::find_data(fingerprint, given);
  if (original) return image_digests(with_test_part(*original).train);
  if (!given.test.empty()) return {};
  if (source.is_of_run()) {
    fail(source.name,
         "this data has changed since training, and the model does not list its training images. "
         "Restore it, or name a file of new images with --data");
  }
  log_warning("this model does not list its training images, so all of these are taken to be new");
  return {};
}

data::Dataset unseen_images(const Model& model, const Source& source, const data::Splits& given) {
  const data::Dataset& offered = given.test.empty() ? given.train : given.test;
  const ImageMatch match = match_images(
      offered, model.is_of_format_1() ? training_images_of_format_1(model, source, given)
                                      : model.trained_on.images);
  // A training image that was edited would pass for a new one.
  if (source.is_of_run() && given.test.empty() && match.missing > 0) {
    fail(source.name,
         "this data has changed: {} of the training images are gone or altered, so the test images "
         "cannot be told apart. Restore it, or name a file of new images with --data",
         match.missing);
  }
  if (match.unknown.empty()) {
    fail(source.name, "the model was trained on all of these {} images; name others with --data",
         offered.size());
  }
  log_info(fmt::format("testing on {} images from {}", match.unknown.size(),
                       describe_source(source.name)));
  if (const int64_t seen = offered.size() - match.unknown.size(); seen > 0) {
    log_info(fmt::format("leaving out {} more, which the model was trained on", seen));
  }
  return match.unknown;
}

}  // namespace

int eval(const EvalOptions& options, const Json& file_flags) {
  const std::filesystem::path weights = find_weights(options.weights);
  Model model = load_model(weights);
  const Source source = choose_source(options.data, weights);
  const data::Splits given = load_for(model, source, file_flags);
  if (const Shape input = model.architecture.input; given.train.input_shape() != input) {
    fail(source.name, "its images are {}, but the model takes {}", given.train.input_shape(),
         input);
  }
  const data::Dataset samples = unseen_images(model, source, given);
  announce_pixels(samples);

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
