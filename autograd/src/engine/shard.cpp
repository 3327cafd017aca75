#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <utility>

namespace tapegrad {
namespace {
thread_local constinit const BatchShard* innermost_shard = nullptr;
}  // namespace

ShardScope::ShardScope(const BatchShard* shard) : outer_(std::exchange(innermost_shard, shard)) {}
ShardScope::~ShardScope() { innermost_shard = outer_; }

const BatchShard* current_shard() { return innermost_shard; }

Tensor sum_over_shards(const Tensor& x, const BatchShard& shard) {
  std::vector<double> values = x.to_vector<double>();
  if (!shard.counts) std::ranges::fill(values, 0);
  shard.sum(values);
  Tensor total = kernels::clone(kernels::cast(from_blob(values.data(), x.shape()), x.dtype()));
  return record("sum_over_shards", std::move(total),
                wrt(x, [shard](const Tensor& g) { return sum_over_shards(g, shard); }));
}

}  // namespace tapegrad
