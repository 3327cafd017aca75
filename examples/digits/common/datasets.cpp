#include "common/datasets.hpp"

#include <tapegrad/data.hpp>
#include <tapegrad/tensor/log.hpp>

#include <atomic>
#include <numeric>

#include "common/bundled.hpp"
#include "common/digests.hpp"
#include "common/images.hpp"
#include "common/mnist.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;

constexpr double test_fraction = 0.2;

data::Splits load_path(const fs::path& path, const DataOptions& options) {
  std::atomic<int64_t> blanks = 0;
  const auto to_input_or_blank = [&](const Tensor& image) {
    const std::optional<Tensor> input =
        to_input(image, options.prepare, options.image_shape, options.style);
    if (!input) ++blanks;
    return input ? *input : zeros(options.image_shape);
  };
  const FileFlags& flags = options.flags;
  data::Splits given =
      data::load(path, {.test_fraction = 0,
                        .label = flags.label,
                        .pictures = {.prepare = to_input_or_blank},
                        .label_column = flags.label_column,
                        .separator = flags.separator,
                        .header = flags.header,
                        .pixel_range = flags.pixel_range,
                        .transposed = flags.transposed ? flags.transposed : options.transposed,
                        .like = options.like});
  if (blanks > 0) {
    log_warning(fmt::format(
        "no handwriting was found in {} of {} images, which count as blank; other kinds of image "
        "need `digits train --prepare resize`",
        blanks.load(), given.train.size() + given.test.size()));
  }
  return given;
}

// Class names go into JSON and HTML, which hold only UTF-8.
data::Dataset with_utf8_class_names(const data::Dataset& samples) {
  data::ClassNames names = samples.class_names();
  for (std::string& name : names) name = as_utf8(name);
  if (samples.empty() || names == samples.class_names()) return samples;
  std::vector<int64_t> all(samples.size());
  std::iota(all.begin(), all.end(), 0);
  const data::Batch stored = samples.stored(all);
  return {stored.inputs, stored.targets, names, samples.input_format()};
}

}  // namespace

std::string absolute_source(const std::string& source) {
  if (source.empty()) fail("--data", "the path is empty");
  if ((source == bundled_data || source == downloaded_data) && !fs::exists(source)) return source;
  return fs::weakly_canonical(fs::absolute(source)).string();
}

data::Splits load_as_given(const std::string& source, const DataOptions& options) {
  if (source == downloaded_data && !is_downloaded(mnist_files, mnist_folder())) {
    fail("--data", "MNIST is not in {} yet. Fetch it with `digits download`",
         mnist_folder().string());
  }
  const data::Splits given =
      source == bundled_data
          ? bundled_digits()
          : load_path(source == downloaded_data ? mnist_folder() : fs::path(source), options);
  if (options.flags != FileFlags{} && !given.train.input_format().pixel_range) {
    fail(source, "the flags for the layout of a file apply only to CSV, IDX and .npz files");
  }
  return {with_utf8_class_names(given.train), with_utf8_class_names(given.test)};
}

data::Splits with_test_part(const data::Splits& given) {
  return given.test.empty() ? data::split(given.train, test_fraction, 0) : given;
}

Data for_training(const data::Splits& given) {
  const data::Splits parts = with_test_part(given);
  std::string training_images = image_digests(parts.train);
  const data::Dataset test = match_images(parts.test, training_images).unknown;
  return {.train = parts.train,
          .test = test,
          .test_held_out = given.test.empty(),
          .repeats = parts.test.size() - test.size(),
          .fingerprint = fingerprint_of(given),
          .training_images = std::move(training_images)};
}

std::string describe_source(const std::string& source) {
  if (source == bundled_data) return "the bundled sample of MNIST (choose other data with --data)";
  return printable(source == downloaded_data ? mnist_folder().string() : source);
}

void announce_pixels(const data::Dataset& samples) {
  const Shape shape = samples.input_shape();
  const data::PixelRange range = samples.input_format().pixel_range.value_or(data::PixelRange{});
  log_info(fmt::format("pixels: {} by {}, in the range {:g}..{:g}", shape[1], shape[2], range.low,
                       range.high));
}

void announce(const std::string& source, const Data& data) {
  log_info(fmt::format("data:   {}", describe_source(source)));
  log_info(fmt::format("        {} training and {} test images in {} classes", data.train.size(),
                       data.test.size(), data.train.class_names().size()));
  if (data.test_held_out) {
    log_info(fmt::format("        it has no test part, so {:.0f}% of each class is held out",
                         100 * test_fraction));
  }
  if (data.repeats > 0) {
    log_info(
        fmt::format("        test images left out as copies of training ones: {}", data.repeats));
  }
  announce_pixels(data.train);
}

}  // namespace digits
