#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include <ostream>

namespace tapegrad {
namespace {

constexpr int64_t most_elements_shown = 1000;
constexpr int64_t shown_at_each_end = 3;

std::string format_element(const Tensor& element) {
  if (element.dtype() == DType::boolean) return fmt::to_string(element.item<bool>());
  if (is_floating(element.dtype())) return fmt::format("{:.6g}", element.item<double>());
  return fmt::to_string(element.item<int64_t>());
}

std::string format_nested(const Tensor& x, size_t indent, bool shorten) {
  if (x.dim() == 0) return format_element(x);
  std::vector<std::string> items;
  const int64_t size = x.size(0);
  for (int64_t i = 0; i < size; ++i) {
    if (shorten && i == shown_at_each_end && size > 2 * shown_at_each_end) {
      items.emplace_back("...");
      i = size - shown_at_each_end;
    }
    items.push_back(format_nested(kernels::select(x, 0, i), indent + 1, shorten));
  }
  const std::string separator =
      x.dim() == 1 ? ", " : fmt::format(",{:\n<{}}{:{}}", "", x.dim() - 1, "", indent + 1);
  return fmt::format("[{}]", fmt::join(items, separator));
}

}  // namespace

std::string_view to_string(DType dtype) {
  switch (dtype) {
    case DType::boolean: return "bool";
    case DType::u8: return "u8";
    case DType::i64: return "i64";
    case DType::f32: return "f32";
    case DType::f64: return "f64";
  }
  return "an unknown dtype";
}

void detail::throw_unexpected_dtype(DType dtype, std::string_view expected) {
  fail("dtype", "expected {}, but got {}", expected, dtype);
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  const std::string_view opening = "tensor(";
  const std::string elements =
      tensor.numel() == 0
          ? "[]"
          : format_nested(tensor, opening.size(), tensor.numel() > most_elements_shown);
  return fmt::format("{}{}, {} {})", opening, elements, tensor.dtype(), tensor.shape());
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}
std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

}  // namespace tapegrad
