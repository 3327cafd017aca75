#pragma once

#include <tapegrad/data/batch.hpp>
#include <tapegrad/tensor/random.hpp>

#include <functional>
#include <optional>
#include <string>

namespace tapegrad::data {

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

  /// The same with extras, or without targets.
  static Dataset from_tensors(const Batch& all, ClassNames class_names = {});
  /// Your own samples, read when a batch needs them, so there may be more than fit in memory.
  /// Inside `read`, `rand` and the like draw from a stream of that sample and epoch alone.
  static Dataset from_samples(Integer size, std::function<Sample(int64_t index)> read,
                              ClassNames class_names = {});
  /// The same, for a source that is quicker at reading a whole batch. It has one stream a batch.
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

  /// These samples as a model takes them. One that is read on demand draws from
  /// `random.fork(index)`.
  Batch batch(Indices indices, RandomStream random = RandomStream(0)) const;
  /// Every sample, as one batch.
  Batch all() const;
  /// These samples as they are stored: u8 inputs stay u8.
  Batch stored(Indices indices, RandomStream random = RandomStream(0)) const;
  /// Every target. A set that does not hold them is read once through for them.
  Tensor targets() const;

  /// These samples, in this order, without copying any.
  Dataset subset(std::vector<int64_t> indices) const;
  /// The first `count` samples, or all if there are fewer.
  Dataset first(Integer count) const;
  /// The same samples with each target renumbered to its class's place in `names`, such as the
  /// classes that a model was trained on. Throws if a class is not among them.
  Dataset with_classes(ClassNames names) const;
  /// The same samples, whose u8 inputs are not pixels, and stay u8 in a batch.
  Dataset with_raw_bytes() const;
  /// Each sample as `transform` changes it, anew whenever it is read. `transform` gets the sample
  /// as it is stored, and draws random numbers as the function of `from_samples` does.
  Dataset map(std::function<Sample(Sample sample)> transform) const;
  /// The same for a function of the input alone.
  Dataset map_inputs(std::function<Tensor(const Tensor& input)> transform) const;

 private:
  /// Reads rows, given a random stream for each.
  using Source = std::function<Batch(Indices rows, std::span<const RandomStream> streams)>;
  static Dataset from_source(int64_t size, Source read, ClassNames class_names);
  /// Where the samples lie in `whole_` or in the source. Throws on an index out of range.
  std::vector<int64_t> rows_of(Indices indices) const;

  int64_t size_ = 0;
  Batch whole_;                                       // if in memory; else its targets, if known
  std::shared_ptr<const Source> read_;                // if not in memory
  std::shared_ptr<const std::vector<int64_t>> rows_;  // if a subset
  bool bytes_are_pixels_ = true;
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
