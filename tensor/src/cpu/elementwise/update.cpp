#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/update.hpp>
#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/elementwise/update_run.hpp"
#include "cpu/simd/denormals.hpp"

namespace tapegrad::kernels {
namespace {

using cpu::UpdateArrays;

// From about this size, the products that use a weight are shared among threads.
constexpr int64_t large = 32768;
// Slices end on multiples of this, so that no two threads write one cache line.
constexpr int64_t line = 16;

int slot_count(UpdateRule rule) {
  switch (rule) {
    case UpdateRule::sgd:
    case UpdateRule::average: return 0;
    case UpdateRule::adadelta:
    case UpdateRule::adam: return 2;
    case UpdateRule::amsgrad: return 3;
    default: return 1;
  }
}

// Gives tasks packed arrays, with copies standing in for strided tensors.
class Packer {
 public:
  explicit Packer(std::string_view op) : op_(op) {}

  UpdateArrays pack(const UpdateTask& task) {
    const Tensor& weight = *task.weight;
    require_floating(op_, weight);
    require_like(weight, "gradient", *task.gradient);
    UpdateArrays arrays{*task.settings,  weight.dtype(),       weight.numel(),
                        written(weight), read(*task.gradient), {}};
    for (int i = 0; i < slot_count(task.settings->rule); ++i) {
      require_like(weight, "slot", *task.slots[i]);
      arrays.slots[i] = written(*task.slots[i]);
    }
    return arrays;
  }

  void copy_back() const {
    for (const auto& [strided, copy] : written_copies_) copy_into(strided, copy);
  }

 private:
  void require_like(const Tensor& weight, std::string_view role, const Tensor& x) const {
    if (x.dtype() != weight.dtype() || x.shape() != weight.shape()) {
      fail(op_, "{} {} {} does not match its weight {} {}", role, x.dtype(), x.shape(),
           weight.dtype(), weight.shape());
    }
  }

  const void* read(const Tensor& x) {
    return (x.is_contiguous() ? x : read_copies_.emplace_back(clone(x))).address();
  }

  void* written(const Tensor& x) {
    if (x.is_contiguous()) return x.mutable_address();
    return written_copies_.emplace_back(x, clone(x)).second.mutable_address();
  }

  std::string_view op_;
  std::vector<Tensor> read_copies_;
  std::vector<std::pair<Tensor, Tensor>> written_copies_;
};

// Part p of the work is the p-th slice of every large weight, which is where that thread's share
// of the matrix products has just been, and a run of whole small weights.
class Division {
 public:
  explicit Division(std::span<const UpdateArrays> weights) : weights_(weights) {
    int64_t large_elements = 0;
    for (const UpdateArrays& weight : weights) {
      (weight.count < large ? small_elements_ : large_elements) += weight.count;
    }
    // A few small weights stay with the caller, whose products have them in its cache.
    const bool shares_small = small_elements_ >= 4 * large;
    const int64_t shared = large_elements + (shares_small ? small_elements_ : 0);
    parts_ = std::clamp<int64_t>(shared / grain_for(1), 1, get_num_threads());
    share_ = shares_small ? ceil_div(small_elements_, parts_) : small_elements_;
  }

  int64_t parts() const { return parts_; }

  void run(int64_t part) const {
    int64_t small_before = 0;
    for (const UpdateArrays& weight : weights_) {
      if (weight.count >= large) {
        cpu::update_run(weight, slice_start(weight, part), slice_start(weight, part + 1));
        continue;
      }
      const int64_t middle = small_before + weight.count / 2;
      if (middle >= part * share_ && middle < (part + 1) * share_)
        cpu::update_run(weight, 0, weight.count);
      small_before += weight.count;
    }
  }

 private:
  int64_t slice_start(const UpdateArrays& weight, int64_t part) const {
    return std::min(round_up(weight.count * part / parts_, line), weight.count);
  }

  std::span<const UpdateArrays> weights_;
  int64_t small_elements_ = 0;
  int64_t parts_;
  int64_t share_;  // of the small elements, for each part
};

}  // namespace

void update(std::string_view op, std::span<const UpdateTask> tasks) {
  Packer packer(op);
  // Sized at once, which takes back in one sweep the lines that other cores read last step.
  std::vector<UpdateArrays, detail::CachingAllocator<UpdateArrays>> weights(tasks.size());
  std::ranges::transform(tasks, weights.begin(),
                         [&](const UpdateTask& task) { return packer.pack(task); });

  const Division division(weights);
  parallel_for(division.parts(), 1, [&](int64_t begin, int64_t end) {
    const cpu::FlushDenormals flush;
    for (int64_t part = begin; part < end; ++part) division.run(part);
  });
  packer.copy_back();
}

}  // namespace tapegrad::kernels
