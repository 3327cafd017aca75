#include <tapegrad/tensor/kernels/pool.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <numeric>

#include "cpu/conv/images.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool/resample.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Blend;

// A Blend whose inputs are packed arrays of `length` elements, one after another.
template <class T>
class ArrayBlend {
 public:
  ArrayBlend(const Blend& blend, int64_t length) : length_(length), starts_(blend.outputs + 1) {
    terms_.reserve(blend.terms.size());
    for (const Blend::Term& term : blend.terms) {
      terms_.push_back({term.input * length, static_cast<T>(term.weight)});
      ++starts_[term.output + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // Writes the arrays of `outputs`, one after another.
  void apply(const T* in, Range outputs, T* out) const {
    const int64_t length = length_;
    for (int64_t i = outputs.begin; i < outputs.end; ++i, out += length) {
      const std::span terms(terms_.data() + starts_[i], terms_.data() + starts_[i + 1]);
      for_each_vector<T>(length, [&](auto at) {
        Vec<T> sum = 0;
        for (const Term& term : terms) sum = sum + at.load(in + term.offset) * term.weight;
        at.store(sum, out);
      });
    }
  }

 private:
  struct Term {
    int64_t offset;
    T weight;
  };
  int64_t length_;
  std::vector<int64_t, detail::CachingAllocator<int64_t>> starts_;
  std::vector<Term, detail::CachingAllocator<Term>> terms_;
};

template <class T>
void blend_lines(const Images<const T>& x, const Blend& rows, const Blend& columns,
                 const Images<T>& y) {
  const ArrayBlend<T> down(rows, x.width * x.channels), across(columns, x.channels);
  const int64_t terms = std::ssize(rows.terms) * x.width / y.height + std::ssize(columns.terms);
  parallel_for(y.lines(), grain_for(terms * x.channels), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::uninitialized({x.width, x.channels}, dtype_of<T>());
    T* const blended = output<T>(buffer);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t image = line / y.height, row = line % y.height;
      down.apply(x.at(image, 0), {row, row + 1}, blended);
      across.apply(blended, {0, y.width}, y.at(image, row));
    }
  });
}

void blend_images(const Tensor& x, const Blend& rows, const Blend& columns, const Tensor& y) {
  with_floating_type(
      x.dtype(), [&]<class T>() { blend_lines(Images<const T>(x), rows, columns, Images<T>(y)); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(blend_images);
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

using namespace cpu;

Blend Blend::transposed() const {
  Blend result{inputs, outputs, terms};
  for (Term& term : result.terms) std::swap(term.input, term.output);
  std::ranges::stable_sort(result.terms, {}, &Term::output);
  return result;
}

Tensor resample(const Tensor& x, const Blend& rows, const Blend& columns) {
  require_layout("resample", x, {x.size(0), x.size(1), rows.inputs, columns.inputs}, x.dtype());
  Tensor y =
      uninitialized_channels_last({x.size(0), x.size(1), rows.outputs, columns.outputs}, x.dtype());
  if (y.numel() != 0) HWY_DYNAMIC_DISPATCH(blend_images)(channels_last(x), rows, columns, y);
  return y;
}

}  // namespace tapegrad::kernels
#endif
