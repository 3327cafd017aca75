#pragma once

#include <tapegrad/train/history.hpp>

#include "common/model.hpp"
#include "common/output.hpp"

namespace digits {

/// The loss and accuracy of a model on samples that it has not seen, if there are any.
Scores score(Model& model, const data::Dataset& samples);

/// Such as "test accuracy 98.10% (19 of 1000 wrong), loss 0.0612".
std::string describe_test(const Scores& test);
/// With the members test_accuracy, test_loss and test_samples.
Json test_as_json(const Scores& test);
Json epoch_as_json(const EpochRecord& epoch);

/// A row for each epoch. `test` goes in the row of `tested_epoch`, if there is one.
void write_metrics(const std::filesystem::path& file, const History& history,
                   const Scores& test = {}, int64_t tested_epoch = 0);

}  // namespace digits
