#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/embedding.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {

Tensor embedding(const Tensor& indices, const Tensor& weight, std::optional<int64_t> padding_idx) {
  constexpr std::string_view op = "embedding";
  if (indices.dtype() != DType::i64) fail(op, "indices must be i64, not {}", indices.dtype());
  if (weight.dim() != 2) fail(op, "weight {} must have two axes", weight.shape());
  const int64_t count = weight.size(0);
  const Tensor positions = contiguous(flatten(indices));
  for (const int64_t position : positions.data<int64_t>()) {
    if (position < 0 || position >= count)
      fail(op, "index {} is out of range for weight {}", position, weight.shape());
  }

  Tensor rows = index_select(weight, 0, positions);
  if (padding_idx) {
    if (*padding_idx < -count || *padding_idx >= count)
      fail(op, "padding_idx {} is out of range for weight {}", *padding_idx, weight.shape());
    const Tensor is_padding = unsqueeze(positions == (*padding_idx + count) % count, 1);
    rows = record({op, {{"padding_idx", *padding_idx}}}, rows,
                  wrt(rows, [is_padding](const Tensor& g) { return where(is_padding, 0, g); }));
  }
  Shape shape = indices.shape();
  shape.push_back(weight.size(1));
  return reshape(rows, shape);
}

}  // namespace tapegrad
