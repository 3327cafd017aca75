#include "classes.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/print.hpp>

#include <map>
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

// Labels that look mistyped may yet be meant, as "a" and "A" are among letters, so these only warn.

void warn_of_case_twins(const ClassNames& names) {
  std::map<std::string, std::string_view> spelling_of;
  for (const std::string& name : names) {
    const auto [first, is_new] = spelling_of.try_emplace(lower_case(name), name);
    if (is_new) continue;
    return log_warning(
        fmt::format("the labels {:?} and {:?} differ only in letter case, and count as two classes",
                    first->second, name));
  }
}

void warn_of_lone_label(const ClassNames& names, const std::vector<int64_t>& numbers) {
  constexpr size_t usual_class_size = 5;
  if (numbers.size() < usual_class_size * names.size()) return;
  std::vector<int64_t> sizes(names.size());
  for (const int64_t number : numbers) ++sizes[number];
  const auto lone = std::ranges::find(sizes, 1);
  if (lone == sizes.end()) return;
  log_warning(fmt::format("only one sample has the label {:?}, which counts as a class of its own",
                          names[lone - sizes.begin()]));
}

void warn_of_untrained_class(const ClassNames& trained, const ClassNames& all) {
  const auto untrained = std::ranges::mismatch(trained, all).in2;
  if (untrained == all.end()) return;
  log_warning(
      fmt::format("the label {:?} is in the test part, but not in the training part", *untrained));
}

}  // namespace

void ClassLabels::add(const std::string& label) {
  const auto [entry, is_new] = number_of_.try_emplace(label, std::ssize(names_));
  if (is_new) names_.push_back(label);
  numbers_.push_back(entry->second);
}

void ClassLabels::add(double label) { add(std::to_string(convert<int64_t>(label))); }

Tensor ClassLabels::in_order_of_appearance() const { return tensor(numbers_); }

Dataset ClassLabels::with_inputs(const Tensor& inputs, InputFormat format) const {
  warn_of_case_twins(names_);
  warn_of_lone_label(names_, numbers_);
  return Dataset(inputs, in_order_of_appearance(), names_, std::move(format))
      .with_classes(sorted_without_repeats(names_));
}

ClassLabels labels_in(std::string_view op, const Tensor& numbers) {
  // QMNIST follows each class with seven facts about its writer. One-hot rows hold only 0 and 1.
  if (numbers.dim() == 2 && numbers.size(1) == 8 && !is_floating(numbers.dtype()) &&
      std::ranges::any_of(numbers.to_vector<int64_t>(), [](int64_t x) { return x > 1; })) {
    return labels_in(op, kernels::select(numbers, 1, 0));
  }
  if (numbers.dim() == 0 || numbers.numel() != numbers.size(0))
    fail(op, "the shape {} is not that of labels, which are one number a sample", numbers.shape());
  ClassLabels labels;
  for (const double label : numbers.to_vector<double>()) {
    if (!is_whole(label)) fail(op, "the label {} is not a whole number", label);
    labels.add(label);
  }
  return labels;
}

Splits with_common_classes(std::string_view op, const Dataset& train, const Dataset& test) {
  if (!test.empty() && test.is_in_memory() && test.input_shape() != train.input_shape()) {
    fail(op, "training inputs are {}, but test inputs are {}", train.input_shape(),
         test.input_shape());
  }
  ClassNames names = train.class_names();
  names.insert(names.end(), test.class_names().begin(), test.class_names().end());
  names = sorted_without_repeats(std::move(names));
  warn_of_untrained_class(train.class_names(), names);
  return {train.with_classes(names), test.with_classes(names), false};
}

}  // namespace tapegrad::data
