#pragma once

#include <tapegrad/tensor/kernels/program.hpp>
#include <tapegrad/tensor/memory.hpp>

#include <mutex>

#include "ops/pointwise.hpp"

namespace tapegrad::detail {

template <class T>
using CachedVector = std::vector<T, CachingAllocator<T>>;

/// One value of a formula: the result of `op` on earlier ones or, if that is null, the next input.
struct Step {
  bool operator==(const Step&) const = default;

  const Pointwise* op = nullptr;
  DType dtype;
  uint8_t arity = 0;
  std::array<uint32_t, 3> operands{};
};

/// What a formula computes, apart from the shapes and the values of its inputs.
struct Graph {
  bool operator==(const Graph&) const = default;

  CachedVector<Step> steps;
  CachedVector<uint32_t> outputs;
};

/// A graph that is ready to run, with its derivatives as far as they have been asked for.
class Program : public std::enable_shared_from_this<Program> {
 public:
  explicit Program(Graph graph);
  /// The same, shared with earlier calls of this thread that traced an equal graph.
  static std::shared_ptr<const Program> cached(const Graph& graph);

  /// Runs over the elements of `shape`, as one op. An output with a smaller shape in `shapes` is
  /// summed to it; if that list is empty, none is.
  void apply(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
             std::span<const Shape> shapes = {}) const;
  const kernels::Program& kernel() const { return kernel_; }

  /// A program that gives the gradients of some inputs.
  struct Derivative {
    std::vector<bool> wanted;
    std::shared_ptr<const Program> program;
    /// Its inputs, as positions in: this program's inputs, the outputs' gradients, `constants`.
    std::vector<uint32_t> arguments;
    std::vector<Tensor> constants;
  };
  const Derivative& derivative(std::span<const bool> wanted) const;

 private:
  Derivative differentiate(std::span<const bool> wanted) const;

  Graph graph_;
  kernels::Program kernel_;
  std::vector<bool> has_gradient_;  // by input
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Derivative>> derivatives_;
};

}  // namespace tapegrad::detail
