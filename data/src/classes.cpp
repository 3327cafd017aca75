#include "classes.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <tuple>

#include "text.hpp"

namespace tapegrad::data {
namespace {

ClassNames sorted_without_repeats(ClassNames names) {
  std::ranges::sort(names, {}, [](const std::string& name) {
    const std::optional<double> number = parse_number(name);
    return std::tuple(!number, number.value_or(0), std::string_view(name));
  });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

void ClassLabels::add(const std::string& label) {
  const auto [entry, is_new] = number_of_.try_emplace(label, std::ssize(names_));
  if (is_new) names_.push_back(label);
  numbers_.push_back(entry->second);
}

void ClassLabels::add(double label) { add(std::to_string(convert<int64_t>(label))); }

Dataset ClassLabels::with_inputs(const Tensor& inputs) const {
  return Dataset(inputs, tensor(numbers_), names_).with_classes(sorted_without_repeats(names_));
}

Splits with_common_classes(std::string_view op, const Dataset& train, const Dataset& test) {
  if (!test.empty() && test.input_shape() != train.input_shape()) {
    fail(op, "training inputs are {}, but test inputs are {}", train.input_shape(),
         test.input_shape());
  }
  ClassNames names = train.class_names();
  names.insert(names.end(), test.class_names().begin(), test.class_names().end());
  names = sorted_without_repeats(std::move(names));
  return {train.with_classes(names), test.with_classes(names), false};
}

}  // namespace tapegrad::data
