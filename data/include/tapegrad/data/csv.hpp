#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace tapegrad::data {

struct CsvOptions {
  /// The heading of the targets' column. If not given: one headed label, class, target, digit or y.
  std::string label{};
  /// Targets are f32 [N, 1] numbers, rather than i64 [N] classes.
  bool regression = false;
  /// Headings of columns to leave out, such as an id.
  std::vector<std::string> ignore{};
  /// The other columns are a square image, in 0..255 or 0..1, and inputs are [N, 1, side, side].
  bool pixels = false;
};

/// A table of numbers with a column of labels, gzipped or not. Inputs are f32 [N, columns].
Dataset load_csv(const std::filesystem::path& path, const CsvOptions& options = {});
/// The same from the bytes of such a file.
Dataset parse_csv(std::string_view bytes, const CsvOptions& options = {});

}  // namespace tapegrad::data
