#include "cpu/random/draw_source.hpp"

#include <tapegrad/tensor/batch_shard.hpp>
#include <tapegrad/tensor/context.hpp>

namespace tapegrad::cpu {

DrawSource::DrawSource(const Shape& shape, std::optional<RandomStream> given)
    : stream(given ? *given : next_random_stream()) {
  const BatchShard* shard = detail::context.settings.shard;
  if (given || shard == nullptr || shape.empty() || shape[0] != shard->samples) return;
  // Noise that goes into the weights must be the same in every process, whatever its shape.
  if (shard->has_gradients && detail::context.tapes == nullptr) return;
  first_row = shard->first;
  first_element = shard->start_along(shape.numel());
}

}  // namespace tapegrad::cpu
