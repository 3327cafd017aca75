#include <tapegrad/nn/sequential.hpp>

namespace tapegrad::nn {

Tensor Sequential::forward(const Tensor& x) const {
  Tensor y = x;
  for (const Slot& slot : layers_) y = (*slot.layer)(y);
  return y;
}

void Sequential::visit(Visitor& v) {
  for (size_t i = 0; i < layers_.size(); ++i) v(std::to_string(i), *layers_[i].layer);
}

Layer& Sequential::at(int64_t position) const {
  const int64_t count = std::ssize(layers_);
  if (position < -count || position >= count)
    fail("Sequential", "there is no layer {} among {}", position, count);
  return *layers_[position < 0 ? position + count : position].layer;
}

}  // namespace tapegrad::nn
