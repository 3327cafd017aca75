#include <tapegrad/data/loader.hpp>

#include "prefetcher.hpp"
#include "stack.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "DataLoader";
constexpr int max_workers = 256;

int64_t batches_for(int64_t samples, int64_t batch_size) {
  return samples / batch_size + (samples % batch_size != 0 ? 1 : 0);
}

// A loader that needs no random numbers leaves the global generator as it is.
uint64_t choose_seed(const Dataset& dataset, const LoaderOptions& options) {
  if (options.seed) return *options.seed;
  const bool may_draw = options.shuffle || options.augment || !dataset.is_in_memory();
  return may_draw ? next_random_stream().bits(0) : 0;
}

}  // namespace

// What is left of one epoch. Each batch is a pure function of its number, so any thread can make
// it.
class DataLoader::Epoch {
 public:
  Epoch(const DataLoader& loader, Shard shard)
      : dataset_(loader.dataset_),
        options_(loader.options_),
        shard_(shard),
        start_(loader.position_),
        end_(loader.samples_per_epoch()),
        count_(batches_for(end_ - start_.sample, options_.batch_size)),
        random_(RandomStream(start_.seed).fork(start_.epoch)) {
    if (options_.shuffle) order_ = randperm(dataset_.size(), random_.fork(0)).to_vector<int64_t>();
    if (options_.workers > 0)
      prefetcher_.emplace(count_, options_.workers, [this](int64_t i) { return make(i); });
  }

  bool finished() const { return taken_ == count_; }
  BatchPart next_part() const { return part_of(taken_); }
  Batch take() {
    const int64_t number = taken_++;
    return prefetcher_ ? prefetcher_->take(number) : make(number);
  }
  LoaderPosition position() const {
    if (finished()) return {start_.seed, start_.epoch + 1, 0};
    return {start_.seed, start_.epoch, first_sample(taken_)};
  }

 private:
  int64_t first_sample(int64_t batch) const { return start_.sample + batch * options_.batch_size; }

  BatchPart part_of(int64_t batch) const {
    const int64_t whole = std::min<int64_t>(options_.batch_size, end_ - first_sample(batch));
    const int64_t first = whole * shard_.index / shard_.count;
    return {first, whole * (shard_.index + 1) / shard_.count - first, whole};
  }

  Batch make(int64_t number) const {
    const BatchPart part = part_of(number);
    const int64_t first = first_sample(number) + part.first;
    const int64_t size = std::max<int64_t>(part.samples, 1);
    std::vector<int64_t> indices = index_range(first, first + size);
    if (options_.shuffle) std::copy_n(order_.begin() + first, size, indices.begin());
    if (!options_.augment) return dataset_.batch(indices, random_.fork(2));
    Batch batch = dataset_.stored(indices, random_.fork(2));
    batch.inputs = augment(batch.inputs, *options_.augment, random_.fork(1), first);
    return batch;
  }

  Dataset dataset_;
  LoaderOptions options_;
  Shard shard_;
  LoaderPosition start_;
  int64_t end_, count_, taken_ = 0;
  RandomStream random_;
  std::vector<int64_t> order_;
  std::optional<Prefetcher> prefetcher_;  // last, so that its threads stop first
};

DataLoader::DataLoader(Dataset dataset, const LoaderOptions& options)
    : dataset_(std::move(dataset)),
      options_(options),
      position_{.seed = choose_seed(dataset_, options)} {
  const int64_t batch_size = options.batch_size;
  if (batch_size < 1) fail(op, "batch_size must be at least 1, not {}", batch_size);
  if (options.workers < 0 || options.workers > max_workers)
    fail(op, "workers must be from 0 to {}, not {}", max_workers, options.workers);
  if (dataset_.empty()) fail(op, "the data set has no samples");
  if (samples_per_epoch() == 0)
    fail(op, "drop_last leaves no batch of {} from {} samples", batch_size, dataset_.size());
}

int64_t DataLoader::samples_per_epoch() const {
  return dataset_.size() - (options_.drop_last ? dataset_.size() % options_.batch_size : 0);
}

int64_t DataLoader::size() const { return batches_for(samples_per_epoch(), options_.batch_size); }

void DataLoader::seek(const LoaderPosition& position) {
  if (position.epoch < 0 || position.sample < 0 || position.sample >= samples_per_epoch()) {
    fail(op, "cannot go to sample {} of epoch {}: an epoch has {} samples", position.sample,
         position.epoch, samples_per_epoch());
  }
  position_ = position;
  resuming_ = true;
}

LoaderPosition DataLoader::next_start() const {
  const bool last_loop_left_early = position_.sample > 0 && !resuming_;
  return last_loop_left_early ? LoaderPosition{position_.seed, position_.epoch + 1, 0} : position_;
}

DataLoader::Iterator DataLoader::begin(Shard shard) {
  if (shard.index < 0 || shard.index >= shard.count)
    fail(op, "there is no shard {} among {}", shard.index, shard.count);
  position_ = next_start();
  resuming_ = false;
  Iterator first;
  first.loader_ = this;
  first.epoch_ = std::make_shared<Epoch>(*this, shard);
  return ++first;
}

DataLoader::Iterator& DataLoader::Iterator::operator++() {
  batch_ = {};  // so that the next batch can reuse its memory, which is still in the cache
  if (epoch_->finished()) {
    epoch_.reset();
  } else {
    part_ = epoch_->next_part();
    batch_ = epoch_->take();
    loader_->position_ = epoch_->position();
  }
  return *this;
}

}  // namespace tapegrad::data
