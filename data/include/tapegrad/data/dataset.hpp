#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>
#include <optional>
#include <string>

namespace tapegrad::data {

struct Sample {
  Tensor input, target;
};

/// Samples stacked along a first axis.
struct Batch {
  Tensor inputs, targets;
};

using ClassNames = std::vector<std::string>;

/// The values in a file that stand for black and white. They become 0 and 1.
struct PixelRange {
  double low = 0;
  double high = 255;
  bool operator==(const PixelRange&) const = default;
};

/// How inputs were read from their file. Keep it with a model, to read later files the same way.
struct InputFormat {
  std::vector<std::string> columns{};       ///< their headings in order, if the file had any
  std::optional<PixelRange> pixel_range{};  ///< for pixels from a CSV, IDX or .npz file
  std::string label{};                      ///< the heading of the targets' column, if any
  bool operator==(const InputFormat&) const = default;
};

/// Numbered samples, held in memory or read on demand. A cheap handle: copies share the samples
/// and keep them alive. u8 inputs are pixels: they stay bytes until a batch makes them f32 in 0..1.
class Dataset {
 public:
  using Indices = std::span<const int64_t>;

  /// No samples.
  Dataset() = default;
  /// One sample for each entry along the first axis. Targets may be anything, as in regression.
  Dataset(const Tensor& inputs, const Tensor& targets, ClassNames class_names = {},
          InputFormat input_format = {});

  /// Your own samples, read when a batch needs them, so there may be more than fit in memory.
  static Dataset from_samples(Integer size, std::function<Sample(int64_t index)> read,
                              ClassNames class_names = {});
  /// The same, for a source that is quicker at reading a whole batch.
  static Dataset from_batches(Integer size, std::function<Batch(Indices indices)> read,
                              ClassNames class_names = {});

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// The name of each class by its target number; none unless given or loaded.
  const ClassNames& class_names() const { return class_names_; }
  const InputFormat& input_format() const { return input_format_; }
  /// The shape of one input, such as [1, 28, 28].
  Shape input_shape() const;
  /// False if samples are read on demand.
  bool is_in_memory() const { return read_ == nullptr; }

  /// These samples as a model takes them.
  Batch batch(Indices indices) const;
  /// Every sample, as one batch.
  Batch all() const;
  /// These samples as they are stored: u8 inputs stay u8.
  Batch stored(Indices indices) const;
  /// Every target. A set that is not in memory is read once through for them.
  Tensor targets() const;

  /// These samples, in this order, without copying any.
  Dataset subset(std::vector<int64_t> indices) const;
  /// The first `count` samples, or all if there are fewer.
  Dataset first(Integer count) const;
  /// The same samples with each target renumbered to its class's place in `names`, such as the
  /// classes that a model was trained on. Throws if a class is not among them.
  Dataset with_classes(ClassNames names) const;

 private:
  /// Where the samples lie in `whole_` or in the source. Throws on an index out of range.
  std::vector<int64_t> rows_of(Indices indices) const;

  int64_t size_ = 0;
  Batch whole_;                                                // if in memory
  std::shared_ptr<const std::function<Batch(Indices)>> read_;  // otherwise
  std::shared_ptr<const std::vector<int64_t>> rows_;           // if a subset
  ClassNames class_names_;
  InputFormat input_format_;
};

struct Splits {
  Dataset train, test;
  bool test_held_out = false;  ///< `test` was drawn from the samples, rather than given apart
};

/// Holds out `fraction` of the samples at random: the same ones for the same seed. Where targets
/// are classes (one i64 a sample), each class gives its share and keeps a sample for training.
Splits split(const Dataset& samples, double fraction, uint64_t seed = 0);

}  // namespace tapegrad::data
