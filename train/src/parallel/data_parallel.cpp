#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/train/data_parallel.hpp>

#include <unordered_set>

#include "parallel/gradient_sum.hpp"

namespace tapegrad {
namespace {

constexpr std::string_view op = "DataParallel";

template <class Plain>
Plain from_first(Ranks& ranks, Plain value) {
  ranks.broadcast(std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

void copy_from_first(Ranks& ranks, const NamedTensors& state) {
  std::string description;
  for (const auto& [name, x] : state) {
    description += fmt::format("{} {} {}\n", name, x.dtype(), x.shape());
  }
  ranks.require_same(op, description);
  for (const auto& [name, x] : state) {
    const Tensor packed = kernels::clone(x);
    const auto bytes = static_cast<size_t>(x.numel() * size_of(x.dtype()));
    ranks.broadcast({static_cast<std::byte*>(packed.mutable_address()), bytes});
    kernels::copy_into(x, packed);
  }
}

const BatchShard& shard_in_hand() {
  if (current_shard() == nullptr) fail(op, "there is no batch in hand; loop over shards(loader)");
  return *current_shard();
}

}  // namespace

DataParallel::DataParallel(Ranks& ranks, nn::Module& model, const NamedTensors& other_parameters)
    : ranks_(ranks), exceptions_at_start_(std::uncaught_exceptions()) {
  if (ranks.size() == 1) return;
  NamedTensors state = model.state();
  std::unordered_set<const void*> listed;
  for (const NamedTensor& own : model.parameters()) {
    listed.insert(parameters_.emplace_back(own.tensor).id());
  }
  for (const NamedTensor& other : other_parameters) {
    if (!listed.insert(other.tensor.id()).second) continue;
    parameters_.push_back(state.emplace_back(other).tensor);
  }
  copy_from_first(ranks, state);
  set_random_state(from_first(ranks, random_state()));
}

DataParallel::~DataParallel() {
  if (std::uncaught_exceptions() > exceptions_at_start_) ranks_.break_off();
}

void align_loader(Ranks& ranks, data::DataLoader& loader) {
  if (ranks.size() == 1) return;
  const data::LoaderOptions& options = loader.options();
  ranks.require_same(
      op, fmt::format("{} samples in {} {}batches of {}", loader.dataset().size(), loader.size(),
                      options.shuffle ? "shuffled " : "", int64_t{options.batch_size}));
  const data::LoaderPosition position = from_first(ranks, loader.next_start());
  if (position != loader.next_start()) loader.seek(position);
}

DataParallel::Shards DataParallel::shards(data::DataLoader& loader) {
  align_loader(ranks_, loader);
  return {*this, loader.begin({ranks_.rank(), ranks_.size()})};
}

// Weighting the seed weights every gradient, without a pass over them.
Gradients DataParallel::gradients(Tape& tape, const Tensor& loss) {
  if (ranks_.size() == 1) return tape.gradients(loss);
  if (loss.numel() != 1) {
    fail(op, "the loss must be one number, the mean over the shard, not {}", loss.shape());
  }
  const BatchShard& shard = shard_in_hand();
  Gradients own = tape.gradients(loss, full_like(loss, shard.share()));
  shard.has_gradients = true;
  return sum_gradients(ranks_, parameters_, shard.counts ? std::move(own) : Gradients());
}

double DataParallel::mean(double of_shard) {
  if (ranks_.size() == 1) return of_shard;
  const BatchShard& shard = shard_in_hand();
  double part = shard.counts ? shard.share() * of_shard : 0;
  ranks_.sum(std::span(&part, 1));
  return part;
}

DataParallel::Scope::Scope(const DataParallel& parallel, const data::BatchPart& part)
    : shard_{.first = part.first,
             .samples = std::max<int64_t>(part.samples, 1),
             .whole = part.whole,
             .counts = part.samples > 0,
             .sum = [&ranks = parallel.ranks_](std::span<double> values) { ranks.sum(values); }},
      scope_(parallel.ranks_.size() > 1 ? &shard_ : nullptr) {}

DataParallel::Shards::Shards(const DataParallel& parallel, data::DataLoader::Iterator first)
    : parallel_(parallel), next_(std::move(first)), scope_(std::in_place, parallel, next_.part()) {}

void DataParallel::Shards::advance() {
  scope_.reset();
  if (++next_ != end()) scope_.emplace(parallel_, next_.part());
}

}  // namespace tapegrad
