#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/summary.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <ostream>
#include <typeinfo>
#include <unordered_set>
#include <utility>

namespace tapegrad::nn {
namespace {

struct Row {
  std::string path, type, tensors{};
  int64_t parameters = 0;
};

// Without namespaces or template arguments.
std::string type_name(const Module& module) {
  const char* mangled = typeid(module).name();
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), &std::free);
  std::string name;
  int depth = 0;
  for (const char c : std::string_view(readable ? readable.get() : mangled)) {
    depth += (c == '<') - (c == '>');
    if (depth == 0 && c != '>') name += c;
  }
  return name.substr(name.rfind(':') + 1);
}

std::string with_commas(int64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

// Gives each module a row, and each tensor to the row of the module that lists it.
class Tabulator final : public Visitor {
 public:
  void operator()(std::string_view name, Module& child) override {
    const size_t parent = std::exchange(current_, rows.size());
    rows.push_back({parent == 0 ? std::string(name) : fmt::format("{}.{}", rows[parent].path, name),
                    type_name(child)});
    child.visit(*this);
    if (parent != current_) rows[parent].parameters += rows[current_].parameters;
    current_ = parent;
  }

  void operator()(std::string_view name, Tensor& parameter) override {
    if (!parameter.defined()) return;
    const bool is_new = seen_.insert(parameter.id()).second;
    Row& row = rows[current_];
    row.tensors += fmt::format("  {} {}{}", name, parameter.shape(),
                               !is_new                ? " (tied)"
                               : is_frozen(parameter) ? " (frozen)"
                                                      : "");
    if (!is_new) return;
    row.parameters += parameter.numel();
    if (is_frozen(parameter)) frozen += parameter.numel();
  }

  void buffer(std::string_view /*name*/, Tensor& state) override {
    if (state.defined() && seen_.insert(state.id()).second) buffered += state.numel();
  }

  std::vector<Row> rows;
  int64_t frozen = 0, buffered = 0;

 private:
  size_t current_ = 0;
  std::unordered_set<const void*> seen_;
};

}  // namespace

std::string summary(const Module& model) {
  Tabulator table;
  table("(model)", const_cast<Module&>(model));  // `visit` only hands out references

  size_t path_width = 0, type_width = 0;
  for (const Row& row : table.rows) {
    path_width = std::max(path_width, row.path.size());
    type_width = std::max({type_width, row.type.size(), std::string_view("type").size()});
  }
  const auto line = [&](std::string_view path, std::string_view type, std::string_view count,
                        std::string_view tensors) {
    return fmt::format("{:{}}  {:{}}  {:>13}{}\n", path, path_width, type, type_width, count,
                       tensors);
  };
  std::string text = line("name", "type", "parameters", "");
  for (const Row& row : table.rows)
    text += line(row.path, row.type, with_commas(row.parameters), row.tensors);
  return text + fmt::format("{} trainable, {} frozen, {} in buffers\n",
                            with_commas(table.rows[0].parameters - table.frozen),
                            with_commas(table.frozen), with_commas(table.buffered));
}

std::ostream& operator<<(std::ostream& out, const Module& model) { return out << summary(model); }

}  // namespace tapegrad::nn
