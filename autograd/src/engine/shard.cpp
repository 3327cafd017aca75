#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/context.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <utility>

namespace tapegrad {

ShardScope::ShardScope(const BatchShard* shard)
    : outer_(std::exchange(detail::context.settings.shard, shard)) {}
ShardScope::~ShardScope() { detail::context.settings.shard = outer_; }

const BatchShard* current_shard() { return detail::context.settings.shard; }

Tensor sum_over_shards(const Tensor& x, const BatchShard& shard) {
  std::vector<double> values = x.to_vector<double>();
  if (!shard.counts) std::ranges::fill(values, 0);
  shard.sum(values);
  Tensor total = kernels::clone(kernels::cast(from_blob(values.data(), x.shape()), x.dtype()));
  return record("sum_over_shards", std::move(total),
                wrt(x, [shard](const Tensor& g) { return sum_over_shards(g, shard); }));
}

}  // namespace tapegrad
