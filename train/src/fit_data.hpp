#pragma once

#include <tapegrad/train/fit.hpp>

namespace tapegrad {

/// The batches that `fit` trains on, and the samples that it validates on.
class FitData {
 public:
  FitData(const nn::Module& model, data::DataLoader& loader, const FitOptions& options);

  data::DataLoader& loader() { return after_split_ ? *after_split_ : given_; }
  const std::optional<EvaluationData>& validation() const { return validation_; }
  int64_t steps_per_epoch() { return loader().size() - (joins_last_sample_ ? 1 : 0); }

  using Body =
      std::function<bool(const data::Batch& batch, const data::BatchPart& part, bool is_last)>;
  /// Calls `body` on a shard of each batch that is left of this epoch. Returns false if `body` did,
  /// short of its end.
  bool for_each_batch(data::Shard shard, const Body& body);

  /// Such as "4000 samples in batches of 64, 1000 for validation".
  std::string describe();

 private:
  data::DataLoader& given_;
  std::optional<data::DataLoader> after_split_;
  std::optional<EvaluationData> validation_;
  /// Batch norm cannot train on one sample, so a last batch of one joins the batch before it.
  bool joins_last_sample_ = false;
};

}  // namespace tapegrad
