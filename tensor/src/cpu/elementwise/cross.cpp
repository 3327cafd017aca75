#include <tapegrad/tensor/kernels/geometry.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  Tensor result = Tensor::uninitialized(a.shape(), a.dtype());
  Shape vectors = a.shape();
  vectors[axis] = 1;
  const StridedLoop<3> loop(vectors, {a.strides(), b.strides(), result.strides()});
  const std::array steps{loop.step(0), loop.step(1), loop.step(2)};
  const std::array apart{a.strides()[axis], b.strides()[axis], result.strides()[axis]};
  with_element_type(a.dtype(), [&]<class T>() {
    // Integers are unsigned here, so that they wrap around.
    using Value = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
    const T *first = cpu::input<T>(a), *second = cpu::input<T>(b);
    T* out = cpu::output<T>(result);
    const auto cross_run = [=](const auto& at, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const T *p = first + at[0] + i * steps[0], *q = second + at[1] + i * steps[1];
        const Value p0 = p[0], p1 = p[apart[0]], p2 = p[2 * apart[0]];
        const Value q0 = q[0], q1 = q[apart[1]], q2 = q[2 * apart[1]];
        T* to = out + at[2] + i * steps[2];
        to[0] = static_cast<T>(p1 * q2 - p2 * q1);
        to[apart[2]] = static_cast<T>(p2 * q0 - p0 * q2);
        to[2 * apart[2]] = static_cast<T>(p0 * q1 - p1 * q0);
      }
    };
    parallel_for(vectors.numel(), grain_for(12),
                 [&](int64_t begin, int64_t end) { loop.for_each_run(begin, end, cross_run); });
  });
  return result;
}

}  // namespace tapegrad::kernels
