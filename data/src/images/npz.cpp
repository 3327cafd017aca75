#include <tapegrad/tensor/npy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include "classes.hpp"
#include "images/sources.hpp"
#include "naming_file.hpp"
#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load";

// The array named like x_train, trainX or train_images, or else an undefined tensor.
Tensor find_array(const NamedTensors& arrays, const std::string& part,
                  std::initializer_list<const char*> roles) {
  for (const auto& [name, array] : arrays) {
    std::string letters = lower_case(name);
    std::erase(letters, '_');
    for (const char* role : roles) {
      if (letters == part + role || letters == role + part) return array;
    }
  }
  return {};
}

Dataset read_part(const NamedTensors& arrays, const std::string& part,
                  const PixelOptions& options) {
  const Tensor pixels = find_array(arrays, part, {"x", "images", "data"});
  const Tensor numbers = find_array(arrays, part, {"y", "labels", "target", "targets"});
  if (!pixels.defined() || !numbers.defined()) return {};
  const Images images = as_images(op, pixels, options);
  const ClassLabels labels = labels_in(op, numbers);
  if (images.pixels.size(0) != labels.size())
    fail(op, "it has {} images for {} labels", images.pixels.size(0), labels.size());
  return labels.with_inputs(images.pixels, {.pixel_range = images.range});
}

}  // namespace

Splits load_npz_images(const Path& file, PixelOptions options) {
  const NamedTensors arrays = load_npz(file);
  return naming_file(file, [&] {
    Dataset train = read_part(arrays, "train", options);
    if (train.empty()) train = read_part(arrays, "", options);
    if (train.empty()) {
      std::vector<std::string_view> names;
      for (const NamedTensor& array : arrays) names.push_back(array.name);
      fail(op, "it needs the arrays x_train and y_train, or x and y, but holds [{:.200}]",
           fmt::to_string(fmt::join(names, ", ")));
    }
    options.training_range = train.input_format().pixel_range;
    Dataset test = read_part(arrays, "test", options);
    if (test.empty()) test = read_part(arrays, "val", options);
    return with_common_classes(op, train, test);
  });
}

}  // namespace tapegrad::data
