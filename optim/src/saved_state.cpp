#include "saved_state.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "names.hpp"

namespace tapegrad::optim {

SavedState::SavedState(std::string_view op, const TensorFile& file, std::string_view prefix)
    : op_(op), prefix_(fmt::format("{}/", prefix)) {
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(prefix_)) unread_.emplace(name.substr(prefix_.size()), tensor);
  }
  if (unread_.empty()) fail(op, "there is no saved state: no name starts with \"{}\"", prefix_);
}

Tensor SavedState::take(const std::string& name, const Shape& shape, DType dtype) {
  const auto entry = unread_.extract(name);
  if (entry.empty()) {
    complain(name, "is missing");
  } else if (const Tensor& saved = entry.mapped();
             saved.shape() != shape || is_floating(saved.dtype()) != is_floating(dtype)) {
    complain(name, fmt::format("is {} {}, not {} {}", saved.dtype(), saved.shape(), dtype, shape));
  } else {
    return kernels::clone(kernels::cast(saved, dtype));
  }
  return zeros(shape, dtype);
}

int64_t SavedState::take_count(const std::string& name) {
  constexpr int64_t far_from_overflow = int64_t{1} << 62;
  const auto count = take(name, {}, DType::i64).item<int64_t>();
  if (count < 0 || count > far_from_overflow) complain(name, fmt::format("cannot be {}", count));
  return count;
}

double SavedState::take_factor(const std::string& name) {
  const auto factor = take(name, {}, DType::f64).item<double>();
  if (!std::isfinite(factor) || factor < 0) complain(name, fmt::format("cannot be {}", factor));
  return factor;
}

NamedTensors SavedState::take_folder(const std::string& folder) {
  const std::string start = folder + '/';
  NamedTensors found;
  auto entry = unread_.lower_bound(start);
  while (entry != unread_.end() && entry->first.starts_with(start)) {
    std::string name = entry->first.substr(start.size());
    if (name.find('/') != std::string::npos) {
      ++entry;
      continue;
    }
    found.push_back({std::move(name), entry->second});
    entry = unread_.erase(entry);
  }
  return found;
}

void SavedState::complain(const std::string& name, std::string_view fault) {
  complaints_.push_back(fmt::format("\"{}{}\" {}", prefix_, name, fault));
}

void SavedState::finish() {
  for (const auto& entry : unread_) complain(entry.first, "is extra");
  if (!complaints_.empty()) fail(op_, "the saved state does not fit: {}", shortlist(complaints_));
}

}  // namespace tapegrad::optim
