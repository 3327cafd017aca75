#pragma once

#include "common/datasets.hpp"

// Runs and models of format 1 record neither a pixel range nor their training images.
namespace digits::format_1 {

/// Loads data as their weights expect it: pixels in 0..255 or 0..1, in the order of the file.
data::Splits load_as_given(const std::string& source, DataOptions options);

/// If `given` is the data that has this fingerprint of format 1, perhaps with samples appended,
/// that data without them.
std::optional<data::Splits> find_data(const std::string& fingerprint, const data::Splits& given);

/// The fingerprint of format 1, which covers every label but only about 64 of the images.
std::string fingerprint_of(const data::Dataset& samples);

}  // namespace digits::format_1
