#pragma once

#include <tapegrad/data/dataset.hpp>

#include <algorithm>
#include <unordered_map>

namespace tapegrad::data {

inline bool is_whole(double label) { return label == static_cast<double>(convert<int64_t>(label)); }

/// Turns each sample's label into a class number. Classes are in the order of their names: by value
/// where those are numbers, so the labels 0 to 9 are the classes 0 to 9.
class ClassLabels {
 public:
  void add(const std::string& label);
  /// A whole number, under one name however it was spelled.
  void add(double label);
  int64_t size() const { return std::ssize(numbers_); }
  int64_t class_count() const { return std::ssize(names_); }
  bool first_label_is_unique() const { return std::ranges::count(numbers_, 0) == 1; }
  /// The classes as they first appeared, and each label's place among them.
  const ClassNames& names() const { return names_; }
  Tensor in_order_of_appearance() const;
  /// Pairs the labels so far with their inputs.
  Dataset with_inputs(const Tensor& inputs, InputFormat format = {}) const;

 private:
  std::unordered_map<std::string, int64_t> number_of_;
  ClassNames names_;  // in order of appearance, as `numbers_` count them
  std::vector<int64_t> numbers_;
};

/// The labels in an array of whole numbers: [N], [N, 1], or QMNIST's [N, 8].
ClassLabels labels_in(std::string_view op, const Tensor& numbers);

/// Two parts that were read apart, numbered by the classes of both. `test` may be empty.
Splits with_common_classes(std::string_view op, const Dataset& train, const Dataset& test);

}  // namespace tapegrad::data
