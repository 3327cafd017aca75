#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace tapegrad::data {

struct CsvOptions {
  /// The heading of the targets' column. If not given: one headed label, class, target, digit or y.
  std::string label{};
  /// Targets are [N, 1] numbers, rather than i64 [N] classes.
  bool regression = false;
  /// Headings of columns to leave out, such as an id.
  std::vector<std::string> ignore{};
  /// The other columns are a square image, and inputs are [N, 1, side, side] in 0..1.
  bool pixels = false;
  /// The targets' column by position, instead of `label`: 0 is the first, and -1 the last.
  std::optional<int> label_column{};
  /// What parts the cells; ' ' stands for any run of blanks. If not given, the first rows decide.
  std::optional<char> separator{};
  /// Whether a row of headings comes first. If not given, the first rows decide.
  std::optional<bool> header{};
  /// f32 or f64. If not given it is f32, and numbers whose whole part f32 would change are refused.
  std::optional<DType> dtype{};
  /// The range of the pixels. If not given, it comes from `like` or from the data.
  std::optional<PixelRange> pixel_range{};
  /// Whether pixels are stored column by column. If not given: only in files named as EMNIST's.
  std::optional<bool> transposed{};
  /// The training set's `input_format()`: columns are matched by name, and pixels scaled alike.
  InputFormat like{};
};

/// A table of numbers with a column of labels, gzipped or not. Inputs are f32 [N, columns].
Dataset load_csv(const std::filesystem::path& path, const CsvOptions& options = {});
/// The same from the bytes of such a file.
Dataset parse_csv(std::string_view bytes, const CsvOptions& options = {});

/// A training and a test table, with the same order of columns, pixel range and classes.
Splits load_csv_splits(const std::filesystem::path& train, const std::filesystem::path& test,
                       const CsvOptions& options = {});

}  // namespace tapegrad::data
