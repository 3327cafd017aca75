#include <tapegrad/data/batch.hpp>

#include <fmt/ranges.h>

namespace tapegrad::data {
namespace {

template <class Extras>
auto& extra_named(std::string_view op, Extras& extras, std::string_view name) {
  std::vector<std::string_view> names;
  for (auto& extra : extras) {
    if (extra.name == name) return extra.tensor;
    names.push_back(extra.name);
  }
  fail(op, "it has no extra named \"{}\"; its extras are {}", name, names);
}

}  // namespace

const Tensor& Sample::operator[](std::string_view name) const {
  return extra_named("Sample", extras, name);
}
Tensor& Sample::operator[](std::string_view name) { return extra_named("Sample", extras, name); }

const Tensor& Batch::operator[](std::string_view name) const {
  return extra_named("Batch", extras, name);
}
Tensor& Batch::operator[](std::string_view name) { return extra_named("Batch", extras, name); }

}  // namespace tapegrad::data
