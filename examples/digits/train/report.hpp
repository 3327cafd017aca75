#pragma once

#include <tapegrad/train/history.hpp>

#include "common/model.hpp"

namespace digits {

/// A page about a finished run: its curves, and the confusion matrix and the most confident
/// mistakes of `model` on `test`. `recipe` is a sentence on how it was trained.
void write_report(const std::filesystem::path& file, Model& model, const History& history,
                  const data::Dataset& test, std::string_view recipe);

}  // namespace digits
