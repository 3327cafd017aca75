#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/ctc.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>

#include "cpu/gemm/gemm.hpp"
#include "cpu/simd/access.hpp"
#include "cpu/simd/denormals.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sequence/ctc.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// The alignments of one sample. At each step a path stays in its state, moves on by one, or skips
// the blank between two different labels.
template <class T>
class Lattice {
 public:
  Lattice(const kernels::CtcSample& sample, bool keeps_shares)
      : states_(sample.states),
        steps_(sample.steps),
        count_(std::ssize(states_)),
        step_stride_(keeps_shares ? moves * count_ : 0),
        memory_(Tensor::uninitialized({steps_ * step_stride_ + moves * count_}, dtype_of<T>())),
        shares_(output<T>(memory_)) {}

  // The forward algorithm, in logarithms.
  HWY_FLATTEN double log_likelihood(const Matrix<const T>& log_probs) {
    std::vector<T> padded(count_ + 2, -infinity<T>), skips(count_, -infinity<T>), next(count_);
    for (int64_t s = 2; s < count_; ++s) {
      if (states_[s] != states_[s - 2]) skips[s] = 0;
    }
    T* alpha = padded.data() + 2;
    alpha[0] = 0;
    double offset = 0;  // taken out of alpha, which would otherwise grow and lose its digits
    for (int64_t t = 0; t < steps_; ++t) {
      for (int64_t s = 0; s < count_; ++s) next[s] = *log_probs.at(t, states_[s]);
      const T peak = advance(alpha, skips.data(), next.data(), shares_ + t * step_stride_);
      if (!std::isfinite(peak)) return peak;
      offset += peak;
      for_each_vector<T>(count_, [&](auto at) { at.store(at.load(next.data()) - peak, alpha); });
    }
    // A path ends on the last label or the blank after it.
    const double on_blank = alpha[count_ - 1], on_label = alpha[count_ - 2];
    const double top = std::max(on_blank, on_label);
    if (std::isinf(top)) return top;
    const double sum = std::exp(on_blank - top) + std::exp(on_label - top);
    blank_ending_ = static_cast<T>(std::exp(on_blank - top) / sum);
    return offset + top + std::log(sum);
  }

  // Passes the chance of each state back along the shares that led to it.
  void add_posteriors(const Matrix<T>& posteriors) const {
    std::vector<T> padded(count_ + 1);
    T* chance = padded.data() + 1;
    chance[count_ - 1] = blank_ending_;
    chance[count_ - 2] = 1 - blank_ending_;
    for (int64_t t = steps_ - 1; t >= 0; --t) {
      const T *stay = shares_ + t * step_stride_, *move = stay + count_, *skip = move + count_;
      T* row = posteriors.at(t, 0);
      T blanks = 0;
      for (int64_t s = 0; s < count_; s += 2) blanks += chance[s];
      row[states_[0]] = blanks;
      for (int64_t s = 1; s < count_; s += 2) row[states_[s]] += chance[s];
      for (int64_t s = 0; s < count_ - 2; ++s)
        chance[s] = chance[s] * stay[s] + chance[s + 1] * move[s + 1] + chance[s + 2] * skip[s + 2];
      if (count_ == 1) continue;
      const int64_t last = count_ - 1;
      chance[last - 1] = chance[last - 1] * stay[last - 1] + chance[last] * move[last];
      chance[last] *= stay[last];
    }
  }

 private:
  static constexpr int64_t moves = 3;

  // Adds the paths into each state to `next`, which holds the emissions, and returns its largest.
  HWY_INLINE T advance(const T* alpha, const T* skips, T* next, T* shares) const {
    Vec<T> peak = -infinity<T>;
    for_each_vector<T>(count_, [&](auto at) {
      const Vec<T> stay = at.load(alpha), move = at.load(alpha - 1);
      const Vec<T> skip = at.load(alpha - 2) + at.load(skips);
      const Vec<T> top = maximum(maximum(stay, move), skip);
      const Vec<T> shift = maximum(top, std::numeric_limits<T>::lowest());
      const Vec<T> a = exp(stay - shift), b = exp(move - shift), c = exp(skip - shift);
      const Vec<T> sum = maximum(a + b + c, 1), scale = 1 / sum;
      at.store(a * scale, shares);
      at.store(b * scale, shares + count_);
      at.store(c * scale, shares + 2 * count_);
      const Vec<T> total = at.load(next) + top + log(sum);
      at.store(total, next);
      peak = maximum(peak, at.padded(total, -infinity<T>));
    });
    return max_of_lanes(peak);
  }

  const std::vector<int64_t>& states_;
  int64_t steps_, count_, step_stride_;
  Tensor memory_;
  T* shares_;  ///< [step][move][state]: how much of a state's chance came by that move
  T blank_ending_ = 0;
};

template <class T>
T align_as(const kernels::CtcSample& sample, const Matrix<const T>& log_probs,
           const Matrix<T>& posteriors) {
  Lattice<T> lattice(sample, posteriors.data != nullptr);
  const double log_likelihood = lattice.log_likelihood(log_probs);
  if (posteriors.data != nullptr && std::isfinite(log_likelihood))
    lattice.add_posteriors(posteriors);
  // A NaN must show in the gradient too, or a check for divergence there would miss it.
  for (int64_t t = 0; t < sample.steps && posteriors.data && std::isnan(log_likelihood); ++t)
    std::fill_n(posteriors.at(t, 0), posteriors.columns, NAN);
  return static_cast<T>(0 - log_likelihood);
}

float align_f32(const kernels::CtcSample& sample, const Matrix<const float>& log_probs,
                const Matrix<float>& posteriors) {
  return align_as(sample, log_probs, posteriors);
}

double align_f64(const kernels::CtcSample& sample, const Matrix<const double>& log_probs,
                 const Matrix<double>& posteriors) {
  return align_as(sample, log_probs, posteriors);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
namespace {

HWY_EXPORT(align_f32);
HWY_EXPORT(align_f64);

[[gnu::noinline]] float align(const kernels::CtcSample& sample,
                              const Matrix<const float>& log_probs,
                              const Matrix<float>& posteriors) {
  return HWY_DYNAMIC_DISPATCH(align_f32)(sample, log_probs, posteriors);
}

[[gnu::noinline]] double align(const kernels::CtcSample& sample,
                               const Matrix<const double>& log_probs,
                               const Matrix<double>& posteriors) {
  return HWY_DYNAMIC_DISPATCH(align_f64)(sample, log_probs, posteriors);
}

}  // namespace
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

CtcResult ctc(const Tensor& log_probs, const std::vector<CtcSample>& samples,
              bool with_posteriors) {
  const int64_t steps = log_probs.size(0), batch = log_probs.size(1), classes = log_probs.size(2);
  const Strides& strides = log_probs.strides();
  CtcResult result{Tensor::uninitialized({batch}, log_probs.dtype()),
                   with_posteriors ? zeros(log_probs.shape(), log_probs.dtype()) : Tensor()};
  with_floating_type(log_probs.dtype(), [&]<class T>() {
    const T* input = cpu::input<T>(log_probs);
    T* losses = cpu::output<T>(result.losses);
    T* posteriors = with_posteriors ? cpu::output<T>(result.posteriors) : nullptr;
    parallel_for(batch, grain_for(512 * steps), [&](int64_t begin, int64_t end) {
      const cpu::FlushDenormals unlikely_paths_vanish;
      for (int64_t i = begin; i < end; ++i) {
        losses[i] = cpu::align(
            samples[i],
            cpu::Matrix<const T>{input + i * strides[1], steps, classes, strides[0], strides[2]},
            cpu::Matrix<T>{posteriors != nullptr ? posteriors + i * classes : nullptr, steps,
                           classes, batch * classes});
      }
    });
  });
  return result;
}

}  // namespace tapegrad::kernels
#endif
