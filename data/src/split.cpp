#include <tapegrad/data/dataset.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cmath>
#include <map>

namespace tapegrad::data {
namespace {

using Groups = std::map<int64_t, std::vector<int64_t>>;

// The samples of each class in random order, or all in one group if targets are not classes.
Groups shuffled_groups(const Dataset& samples, uint64_t seed) {
  const Tensor one_target = samples.first(1).targets();
  const bool has_classes =
      one_target.defined() && one_target.dtype() == DType::i64 && one_target.dim() == 1;
  const std::vector<int64_t> classes =
      has_classes ? samples.targets().to_vector<int64_t>() : std::vector<int64_t>();
  const Tensor order = randperm(samples.size(), RandomStream(seed));
  Groups groups;
  for (const int64_t index : order.data<int64_t>())
    groups[has_classes ? classes[index] : 0].push_back(index);
  return groups;
}

}  // namespace

Splits split(const Dataset& samples, double fraction, uint64_t seed) {
  if (!(fraction > 0 && fraction < 1))
    fail("split", "the fraction to hold out must lie between 0 and 1, not {}", fraction);
  std::vector<int64_t> kept, held;
  double owed = 0;  // carries each group's rounding to the next, so the total comes out right
  for (const auto& [label, group] : shuffled_groups(samples, seed)) {
    const double share = fraction * static_cast<double>(group.size());
    const int64_t most = std::min<int64_t>(std::llround(std::ceil(share)), std::ssize(group) - 1);
    const int64_t count = std::clamp<int64_t>(std::llround(owed + share), 0, most);
    owed += share - static_cast<double>(count);
    held.insert(held.end(), group.begin(), group.begin() + count);
    kept.insert(kept.end(), group.begin() + count, group.end());
  }
  if (held.empty()) {
    fail("split", "{} samples are too few to hold out {} of them and keep one of each class",
         samples.size(), fraction);
  }
  std::ranges::sort(kept);
  std::ranges::sort(held);
  return {samples.subset(std::move(kept)), samples.subset(std::move(held)), true};
}

}  // namespace tapegrad::data
