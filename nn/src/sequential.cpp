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

Layer& Sequential::at(size_t position) const {
  if (position >= size()) fail("Sequential", "there is no layer {} among {}", position, size());
  return *layers_[position].layer;
}

}  // namespace tapegrad::nn
