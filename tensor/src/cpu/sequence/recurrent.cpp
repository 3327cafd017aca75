#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/matmul.hpp>
#include <tapegrad/tensor/kernels/recurrent.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/gemm/gemm.hpp"
#include "cpu/sequence/recurrent_cell.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// A matrix that multiplies a few rows at every step, laid out once as `gemm` reads it: in narrow
// panels, each of which is one run of memory.
template <class T>
class Panels {
 public:
  explicit Panels(const Tensor& matrix)
      : depth_(matrix.shape()[0]),
        columns_(matrix.shape()[1]),
        count_(ceil_div(columns_, width)),
        panels_(Tensor::uninitialized({count_, depth_, width}, matrix.dtype())),
        data_(cpu::input<T>(panels_)) {
    static_cast<void>(matrix.address());  // only this thread can tell if it was changed in place
    parallel_for(count_, grain_for(depth_ * width), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Tensor columns = slice(matrix, 1, i * width, (i + 1) * width);
        copy_into(slice(select(panels_, 0, i), 1, 0, columns.shape()[1]), columns);
      }
    });
  }

  // out = in · matrix, as in a Product. Each step starts with the panels that the one before used
  // last, which are still in cache even if the whole matrix does not fit.
  void multiply(int64_t step, int64_t rows, const T* in, T* out, const T* bias,
                bool accumulate) const {
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t first = (step % 2 == 0 ? i : count_ - 1 - i) * width;
      const int64_t columns = std::min(width, columns_ - first);
      cpu::gemm(cpu::Product<T>{{in, rows, depth_, depth_},
                                {data_ + first * depth_, depth_, columns, width},
                                {out + first, rows, columns, columns_},
                                bias != nullptr ? bias + first : nullptr,
                                accumulate,
                                /*is_share=*/true});
    }
  }

 private:
  static constexpr int64_t width = 256 / sizeof(T);
  int64_t depth_, columns_, count_;
  Tensor panels_;
  const T* data_;
};

// A walk along the trace of a layer. Row `step * batch + sequence` of each tensor belongs together.
template <class T>
class Unroller {
 public:
  Unroller(const Recurrence& layer, const RecurrenceTrace& trace)
      : layer_(layer),
        cell_(cpu::cell_kernels<T>(layer.cell)),
        steps_(layer.x.shape()[0]),
        batch_(layer.x.shape()[1]),
        width_(layer.h.shape()[1]),
        gates_width_(gate_count(layer.cell) * width_),
        packed_active_(layer.active.defined() ? contiguous(layer.active) : Tensor()),
        active_(layer.active.defined() ? cpu::input<bool>(packed_active_) : nullptr),
        states_(cpu::output<T>(trace.states)),
        gates_(cpu::output<T>(trace.gates)),
        memory_(cpu::output<T>(trace.memory)) {}

  void forward() const {
    const Panels<T> weight(transpose(layer_.weight_hh, 0, 1));
    const Tensor packed_bias = layer_.bias_hh.defined() ? contiguous(layer_.bias_hh) : Tensor();
    const T* bias = packed_bias.defined() ? cpu::input<T>(packed_bias) : nullptr;
    for_each_band([&](int64_t first, int64_t rows) {
      const Tensor scratch = Tensor::uninitialized({rows, gates_width_}, dtype_of<T>());
      T* from_hidden = cpu::output<T>(scratch);
      for (int64_t t = 0; t < steps_; ++t) {
        const int64_t row = t * batch_ + first;
        weight.multiply(t, rows, states_ + row * width_, from_hidden, bias, false);
        for (int64_t i = 0; i < rows; ++i) forward_row(row + i, from_hidden + i * gates_width_);
      }
    });
  }

  // `result.h` and `result.c` start as what reaches the last state from beyond the last step.
  void backward(const T* g, const RecurrenceGradients& result) const {
    const Panels<T> weight(layer_.weight_hh);
    T *dh = cpu::output<T>(result.h), *dc = cpu::output<T>(result.c);
    T* from_input = cpu::output<T>(result.from_input);
    T* from_hidden = cpu::output<T>(result.from_hidden);
    for_each_band([&](int64_t first, int64_t rows) {
      for (int64_t t = steps_ - 1; t >= 0; --t) {
        for (int64_t n = first; n < first + rows; ++n) {
          const int64_t row = t * batch_ + n;
          backward_row(row, {g + row * width_, dh + n * width_, dc + n * width_,
                             from_input + row * gates_width_, from_hidden + row * gates_width_});
        }
        weight.multiply(t, rows, from_hidden + (t * batch_ + first) * gates_width_,
                        dh + first * width_, nullptr, true);
      }
    });
  }

 private:
  // Sequences are independent, so a thread takes some through every step and waits for no other.
  template <class Body>
  void for_each_band(const Body& body) const {
    constexpr int64_t most_rows = 48;
    const int64_t cost = steps_ * gates_width_ * (width_ / 12 + 8);
    parallel_for(batch_, grain_for(cost), [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += most_rows)
        body(first, std::min(most_rows, end - first));
    });
  }

  bool is_active(int64_t row) const { return active_ == nullptr || active_[row]; }

  cpu::CellStep<T> step_at(int64_t row) const {
    const int64_t now = row * width_, next = now + batch_ * width_;
    return {width_,         gates_ + row * gates_width_,
            states_ + now,  memory_ + now,
            states_ + next, memory_ + next};
  }

  void forward_row(int64_t row, const T* from_hidden) const {
    const cpu::CellStep<T> step = step_at(row);
    if (is_active(row)) return cell_.forward(step, from_hidden);
    std::copy_n(step.h, width_, step.next_h);
    std::copy_n(step.memory, width_, step.next_memory);
  }

  void backward_row(int64_t row, const cpu::CellGradients<T>& d) const {
    if (is_active(row)) return cell_.backward(step_at(row), d);
    for (int64_t i = 0; i < width_; ++i) d.h[i] += d.output[i];
    std::fill_n(d.from_input, gates_width_, T{0});
    std::fill_n(d.from_hidden, gates_width_, T{0});
  }

  const Recurrence& layer_;
  const cpu::CellKernels<T> cell_;
  const int64_t steps_, batch_, width_, gates_width_;
  const Tensor packed_active_;
  const bool* active_;
  T *states_, *gates_, *memory_;
};

}  // namespace

RecurrenceTrace recurrence(const Recurrence& layer) {
  const bool is_lstm = layer.cell == Cell::lstm;
  const int64_t steps = layer.x.shape()[0], batch = layer.x.shape()[1], width = layer.h.shape()[1];
  const DType dtype = layer.x.dtype();
  const Tensor rows = reshape(layer.x, {steps * batch, layer.x.shape()[2]});
  RecurrenceTrace trace{Tensor::uninitialized({steps + 1, batch, width}, dtype),
                        matmul_transposed(Transposed::second, rows, layer.weight_ih, layer.bias_ih),
                        Tensor::uninitialized({steps + 1, batch, width}, dtype)};
  copy_into(select(trace.states, 0, 0), layer.h);
  if (is_lstm) copy_into(select(trace.memory, 0, 0), layer.c);
  with_floating_type(dtype, [&]<class T>() { Unroller<T>(layer, trace).forward(); });
  return trace;
}

RecurrenceGradients recurrence_backward(const Recurrence& layer, const RecurrenceTrace& trace,
                                        std::span<const Tensor> gradients) {
  const bool is_lstm = layer.cell == Cell::lstm;
  const Tensor g = contiguous(gradients[0]);
  const auto like_gates = [&] { return Tensor::uninitialized(trace.gates.shape(), g.dtype()); };
  const Tensor from_input = like_gates();
  RecurrenceGradients result{clone(gradients[1]), clone(gradients.back()), from_input,
                             is_lstm ? from_input : like_gates()};
  with_floating_type(
      g.dtype(), [&]<class T>() { Unroller<T>(layer, trace).backward(cpu::input<T>(g), result); });
  if (!is_lstm) result.c = {};
  return result;
}

}  // namespace tapegrad::kernels
