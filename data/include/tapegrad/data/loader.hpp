#pragma once

#include <tapegrad/data/augment.hpp>
#include <tapegrad/data/dataset.hpp>

#include <iterator>
#include <optional>

namespace tapegrad::data {

struct LoaderOptions {
  Integer batch_size = 64;
  bool shuffle = false;
  bool drop_last = false;  ///< leave out a last batch that is not full
  std::optional<Augmentation> augment{};
  std::optional<uint64_t> seed{};  ///< drawn from the global generator, if needed and not given
  int workers = 0;                 ///< threads that prepare batches in the background
};

/// Where a loader's next batch starts. With the options, it decides every batch to come.
struct LoaderPosition {
  uint64_t seed = 0;
  int64_t epoch = 0;
  int64_t sample = 0;  ///< samples of that epoch already handed out
  bool operator==(const LoaderPosition&) const = default;
};

/// One of `count` processes that divide each batch among them.
struct Shard {
  int index = 0;
  int count = 1;
};

/// Which consecutive samples of a batch a shard has. One that has none is handed a stand-in, so
/// that no model sees an empty batch. The last shard always has some.
struct BatchPart {
  int64_t first = 0;
  int64_t samples = 0;
  int64_t whole = 0;  ///< the samples of the batch
};

/// Batches of a data set: `for (const auto& [inputs, targets] : loader)`. Each loop is a new epoch.
class DataLoader {
  class Epoch;

 public:
  explicit DataLoader(Dataset dataset, const LoaderOptions& options = {});

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    const Batch& operator*() const { return batch_; }
    const Batch* operator->() const { return &batch_; }
    const BatchPart& part() const { return part_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return epoch_ == nullptr; }

   private:
    friend class DataLoader;
    DataLoader* loader_ = nullptr;
    std::shared_ptr<Epoch> epoch_;
    Batch batch_;
    BatchPart part_;
  };

  /// Starts the next epoch, or goes on from where `seek` pointed.
  Iterator begin() { return begin({}); }
  /// The same, but prepares only one shard of each batch.
  Iterator begin(Shard shard);
  std::default_sentinel_t end() const { return {}; }

  /// Batches in a whole epoch.
  int64_t size() const;
  const Dataset& dataset() const { return dataset_; }
  const LoaderOptions& options() const { return options_; }

  /// Inside a loop, just past the batch in hand; past an epoch's last, the start of the next epoch.
  LoaderPosition position() const { return position_; }
  /// Where the next loop starts: after one that was left early, at the next epoch.
  LoaderPosition next_start() const;
  /// Makes the next loop run from `position` to the end of that epoch.
  void seek(const LoaderPosition& position);

 private:
  int64_t samples_per_epoch() const;

  Dataset dataset_;
  LoaderOptions options_;
  LoaderPosition position_;
  bool resuming_ = false;
};

}  // namespace tapegrad::data
