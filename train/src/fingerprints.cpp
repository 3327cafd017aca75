#include "fingerprints.hpp"

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/random.hpp>

#include <zlib.h>

#include <cmath>

#include "model_state.hpp"
#include "tally.hpp"

namespace tapegrad {
namespace {

/// While it lives, the global generator gives the same numbers as in any other such scope.
class FixedRandomState {
 public:
  FixedRandomState() { set_random_state({}); }
  FixedRandomState(const FixedRandomState&) = delete;
  FixedRandomState& operator=(const FixedRandomState&) = delete;
  ~FixedRandomState() { set_random_state(outer_); }

 private:
  RandomState outer_ = random_state();
};

/// At most `count` indices, one from each equal stretch of the set. Their places within those are
/// irregular, since labels often repeat with a period.
std::vector<int64_t> spread_indices(int64_t size, int64_t count) {
  std::vector<int64_t> indices(std::min(size, count));
  count = std::ssize(indices);
  for (int64_t i = 0; i < count; ++i) {
    indices[i] = i * size / count + static_cast<int64_t>(RandomStream(0).below(size / count, i));
  }
  return indices;
}

void add_bytes(uint32_t& digest, const Tensor& x) {
  if (!x.defined() || x.numel() == 0) return;
  const Tensor packed = kernels::contiguous(x);
  digest = static_cast<uint32_t>(crc32_z(digest, static_cast<const Bytef*>(packed.address()),
                                         static_cast<size_t>(x.numel() * size_of(x.dtype()))));
}

SampleDigests digest_of(const data::Dataset& samples, int64_t count, size_t at_once) {
  const FixedRandomState fixed;
  const std::vector<int64_t> indices = spread_indices(samples.size(), count);
  SampleDigests digests;
  for (size_t first = 0; first < indices.size(); first += at_once) {
    const data::Batch batch = samples.stored(
        std::span(indices).subspan(first, std::min(at_once, indices.size() - first)));
    add_bytes(digests["inputs"], batch.inputs);
    add_bytes(digests["targets"], batch.targets);
    for (const auto& [name, extra] : batch.extras)
      add_bytes(digests[fmt::format("values of \"{}\"", name)], extra);
  }
  return digests;
}

// Matrices are scaled to keep a signal's size. The rest is positive, as a variance has to be.
void fill_with_fixed_values(const Tensor& x, bool is_parameter) {
  if (!is_floating(x.dtype()) || x.numel() == 0) return;
  const Tensor noise = rand(x.shape(), x.dtype());
  if (!is_parameter || x.dim() < 2) return kernels::copy_into(x, 0.1 + noise / 2);
  const double fan_in = static_cast<double>(x.numel()) / static_cast<double>(x.size(0));
  kernels::copy_into(x, (2 * noise - 1) * std::sqrt(6 / fan_in));
}

std::vector<double> losses_at_fixed_values(const std::vector<Member>& state, size_t parameters,
                                           const Step& step, const data::DataLoader& loader) {
  const FixedRandomState fixed;
  const NoGrad no_grad;
  for (size_t i = 0; i < state.size(); ++i) {
    fill_with_fixed_values(*state[i].variable, i < parameters);
  }
  // No batch is larger than those of training. Small ones come in numbers, to meet more classes.
  const int64_t size =
      std::min<int64_t>({loader.options().batch_size, loader.dataset().size(), 128});
  const int64_t batches =
      std::min<int64_t>({(31 + size) / size, loader.dataset().size() / size, 8});
  const std::vector<int64_t> indices = spread_indices(loader.dataset().size(), size * batches);
  std::vector<double> losses;
  for (int64_t first = 0; first < batches; ++first) {
    std::vector<int64_t> chosen;
    for (int64_t i = first; i < std::ssize(indices); i += batches) chosen.push_back(indices[i]);
    // A step that is written for ranks expects a shard; this one is the whole batch.
    const BatchShard whole{.samples = size, .whole = size, .sum = [](std::span<double>) {}};
    const ShardScope scope(&whole);
    losses.push_back(loss_of(run_step(step, loader.dataset().batch(chosen)).result));
  }
  return losses;
}

}  // namespace

SampleDigests digest_samples(const data::Dataset& samples) {
  if (samples.is_in_memory()) return digest_of(samples, samples.size(), 64);
  // One at a time, since the samples of such a set may be large, or differ in shape.
  constexpr int64_t most_read = 1024;
  SampleDigests digests = digest_of(samples, most_read, 1);
  for (const auto& [name, again] : digest_of(samples, most_read, 1)) {
    if (digests[name] != again) digests[name] = 0;
  }
  return digests;
}

std::vector<double> probe_losses(nn::Module& model, const Step& step,
                                 const optim::Optimizer& optimizer,
                                 const data::DataLoader& loader) {
  if (loader.dataset().empty()) return {};
  NamedTensors parameters = model.parameters();
  std::ranges::copy(parameters_outside(model, optimizer), std::back_inserter(parameters));
  std::vector<Member> state;
  for (NamedTensor& parameter : parameters) state.push_back({parameter.name, &parameter.tensor});
  std::ranges::copy(buffers_of(model), std::back_inserter(state));

  Backup backup;
  backup.update(state);
  const auto probe = [&] {
    std::vector<double> losses;
    try {
      losses = losses_at_fixed_values(state, parameters.size(), step, loader);
    } catch (const std::exception&) {
      // It may need weights of a special kind. Any other fault shows again in the first step.
    }
    backup.restore();
    return losses;
  };
  const std::vector<double> losses = probe();
  return are_close(losses, probe(), probe_tolerance) ? losses : std::vector<double>();
}

bool are_close(std::span<const double> a, std::span<const double> b, double tolerance) {
  return std::ranges::equal(a, b, [&](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) ||
           std::abs(x - y) <= tolerance * std::min(std::abs(x), std::abs(y));
  });
}

}  // namespace tapegrad
