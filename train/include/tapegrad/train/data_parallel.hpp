#pragma once

#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/data/loader.hpp>
#include <tapegrad/nn/module.hpp>
#include <tapegrad/train/ranks.hpp>

namespace tapegrad {

/// Trains one model on several ranks, each with a shard of every batch, as one process would train
/// it on the whole batches. On one rank it changes nothing.
///
///     DataParallel parallel(mpi::world(), net);
///     for (const auto& [inputs, targets] : parallel.shards(loader)) {
///       Tape tape;
///       adam.step(parallel.gradients(tape, cross_entropy(net(inputs), targets)));
///     }
class DataParallel {
 public:
  /// Gives every rank the weights, buffers and random state of rank 0. `other_parameters` are
  /// trained too, but are not the model's.
  DataParallel(Ranks& ranks, nn::Module& model, const NamedTensors& other_parameters = {});
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  /// While it lives, ops on this thread take their inputs for that part of a batch.
  class Scope {
   public:
    Scope(const DataParallel& parallel, const data::BatchPart& part);

   private:
    BatchShard shard_;
    ShardScope scope_;
  };

  class Shards;
  /// This rank's shard of each batch of the next epoch, with a `Scope` open for the one in hand.
  Shards shards(data::DataLoader& loader);

  /// The gradients of the whole batch, given the mean `loss` of this rank's shard. A parameter has
  /// one if it has one on any rank.
  Gradients gradients(Tape& tape, const Tensor& loss);
  /// The mean over the whole batch, given the mean over this rank's shard, such as its loss.
  double mean(double of_shard);

 private:
  Ranks& ranks_;
  std::vector<Tensor> parameters_;
  int exceptions_at_start_;
};

class DataParallel::Shards {
 public:
  struct Iterator {
    const data::Batch& operator*() const { return *shards->next_; }
    void operator++() const { shards->advance(); }
    bool operator==(std::default_sentinel_t end) const { return shards->next_ == end; }
    Shards* shards;
  };
  Iterator begin() { return {this}; }
  std::default_sentinel_t end() const { return {}; }

 private:
  friend class DataParallel;
  Shards(const DataParallel& parallel, data::DataLoader::Iterator first);
  void advance();

  const DataParallel& parallel_;
  data::DataLoader::Iterator next_;
  std::optional<Scope> scope_;
};

/// Gives `loader` the seed and position that it has on rank 0, and throws if its batches differ.
/// `shards`, `fit` and `evaluate` call it themselves.
void align_loader(Ranks& ranks, data::DataLoader& loader);

}  // namespace tapegrad
