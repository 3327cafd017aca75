#include <tapegrad/tensor/lineage.hpp>

#include <iterator>

namespace tapegrad::detail {
namespace {

// A loop that watches each result in turn would gather origins without end. Those in the middle
// belong to tapes long gone.
constexpr size_t kept_at_each_end = 64;

}  // namespace

void Lineage::add_origin(uint64_t id) {
  if (origins_ == nullptr || !std::ranges::binary_search(*origins_, id))
    add_origins(std::make_shared<std::vector<uint64_t>>(1, id));
}

void Lineage::add_origins(const Origins& others) {
  if (origins_ == nullptr || std::ranges::includes(*others, *origins_)) {
    origins_ = others;
  } else if (!std::ranges::includes(*origins_, *others)) {
    std::vector<uint64_t> all;
    std::ranges::set_union(*origins_, *others, std::back_inserter(all));
    if (all.size() > 2 * kept_at_each_end)
      all.erase(all.begin() + kept_at_each_end, all.end() - kept_at_each_end);
    origins_ = std::make_shared<std::vector<uint64_t>>(std::move(all));
  }
}

Tensor computed_from(const Tensor& source, Tensor result) {
  if (!source.defined() || !is_floating(result.dtype()) || result.is(source)) return result;
  if (context.gives_constants()) return result;
  Lineage lineage;
  lineage.add(source);
  lineage.add(result);
  if (!result.is_only_handle()) result = result.alias();
  lineage.mark(result);
  return result;
}

}  // namespace tapegrad::detail
