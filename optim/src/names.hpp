#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_set>
#include <vector>

namespace tapegrad::optim {

/// Tensors from several modules may share a name, but their state is saved by name.
class UniqueNames {
 public:
  /// `wanted` if it is free, else `wanted#2`, `wanted#3`, ...
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 2; !taken_.insert(name).second; ++copy)
      name = fmt::format("{}#{}", wanted, copy);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
};

/// The first few of `items`, for an error message.
inline std::string shortlist(const std::vector<std::string>& items) {
  constexpr size_t most = 12;
  std::string text = items.empty() ? "none" : items.front();
  for (size_t i = 1; i < std::min(items.size(), most); ++i) text += "; " + items[i];
  if (items.size() > most) text += fmt::format("; and {} more", items.size() - most);
  return text;
}

template <class Named>
std::string names_of(const Named& items) {
  std::vector<std::string> names;
  for (const auto& item : items) names.push_back(fmt::format("\"{}\"", item.name));
  return shortlist(names);
}

}  // namespace tapegrad::optim
