#include "cpu/sequence/recurrent_cell.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sequence/recurrent_cell.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Each gate has a loop of its own, as the processor overlaps short iterations better than long.
template <class T>
void sigmoid_gates(T* gates, const T* from_hidden, int64_t count) {
  for_each_vector<T>(
      count, [&](auto at) { at.store(sigmoid(at.load(gates) + at.load(from_hidden)), gates); });
}

template <class T>
void lstm_forward(CellStep<T> s, const T* from_hidden) {
  const int64_t n = s.width;
  T *input = s.gates, *forget = input + n, *candidate = forget + n, *output = candidate + n;
  sigmoid_gates(input, from_hidden, 2 * n);
  for_each_vector<T>(n, [&](auto at) {
    const Vec<T> g = tanh(at.load(candidate) + at.load(from_hidden + 2 * n));
    at.store(g, candidate);
    at.store(fma(at.load(forget), at.load(s.memory), at.load(input) * g), s.next_memory);
  });
  sigmoid_gates(output, from_hidden + 3 * n, n);
  for_each_vector<T>(
      n, [&](auto at) { at.store(at.load(output) * tanh(at.load(s.next_memory)), s.next_h); });
}

template <class T>
void lstm_backward(CellStep<T> s, CellGradients<T> d) {
  const int64_t n = s.width;
  for_each_vector<T>(n, [&](auto at) {
    const Vec<T> i = at.load(s.gates), f = at.load(s.gates + n);
    const Vec<T> g = at.load(s.gates + 2 * n), o = at.load(s.gates + 3 * n);
    const Vec<T> tanh_c = tanh(at.load(s.next_memory));
    const Vec<T> dh = at.load(d.h) + at.load(d.output);
    const Vec<T> dc = fma(dh * o, 1 - tanh_c * tanh_c, at.load(d.c));
    at.store(dc * g * i * (1 - i), d.from_input);
    at.store(dc * at.load(s.memory) * f * (1 - f), d.from_input + n);
    at.store(dc * i * (1 - g * g), d.from_input + 2 * n);
    at.store(dh * tanh_c * o * (1 - o), d.from_input + 3 * n);
    at.store(dc * f, d.c);
    at.store(0, d.h);
  });
}

template <class T>
void gru_forward(CellStep<T> s, const T* from_hidden) {
  const int64_t n = s.width;
  T *reset = s.gates, *update = reset + n, *candidate = update + n;
  sigmoid_gates(reset, from_hidden, 2 * n);
  for_each_vector<T>(n, [&](auto at) {
    const Vec<T> hidden_term = at.load(from_hidden + 2 * n);
    const Vec<T> new_gate = tanh(fma(at.load(reset), hidden_term, at.load(candidate)));
    at.store(hidden_term, s.next_memory);
    at.store(new_gate, candidate);
    at.store(fma(at.load(update), at.load(s.h) - new_gate, new_gate), s.next_h);
  });
}

template <class T>
void gru_backward(CellStep<T> s, CellGradients<T> d) {
  const int64_t n = s.width;
  for_each_vector<T>(n, [&](auto at) {
    const Vec<T> r = at.load(s.gates), z = at.load(s.gates + n),
                 new_gate = at.load(s.gates + 2 * n);
    const Vec<T> dh = at.load(d.h) + at.load(d.output);
    const Vec<T> d_new_gate = dh * (1 - z) * (1 - new_gate * new_gate);
    const Vec<T> d_reset = d_new_gate * at.load(s.next_memory) * r * (1 - r);
    const Vec<T> d_update = dh * (at.load(s.h) - new_gate) * z * (1 - z);
    for (T* gates : {d.from_input, d.from_hidden}) {
      at.store(d_reset, gates);
      at.store(d_update, gates + n);
    }
    at.store(d_new_gate, d.from_input + 2 * n);
    at.store(d_new_gate * r, d.from_hidden + 2 * n);
    at.store(dh * z, d.h);
  });
}

template <class T>
CellKernels<T> choose(kernels::Cell cell) {
  if (cell == kernels::Cell::lstm) return {lstm_forward<T>, lstm_backward<T>};
  return {gru_forward<T>, gru_backward<T>};
}
CellKernels<float> cell_kernels_f32(kernels::Cell cell) { return choose<float>(cell); }
CellKernels<double> cell_kernels_f64(kernels::Cell cell) { return choose<double>(cell); }

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(cell_kernels_f32);
HWY_EXPORT(cell_kernels_f64);

template <>
CellKernels<float> cell_kernels(kernels::Cell cell) {
  return HWY_DYNAMIC_DISPATCH(cell_kernels_f32)(cell);
}
template <>
CellKernels<double> cell_kernels(kernels::Cell cell) {
  return HWY_DYNAMIC_DISPATCH(cell_kernels_f64)(cell);
}

}  // namespace tapegrad::cpu
#endif
