#include <tapegrad/tensor/kernels/program.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "cpu/elementwise/program_pass.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// The layout of the first input that has every element, as for a plain op.
Axes result_order(const Shape& shape, std::span<const Tensor> inputs) {
  for (const Tensor& x : inputs) {
    if (x.shape() == shape && is_dense(x)) return memory_order(x);
  }
  return Axes::all(shape.size());
}

Shape with_rank(int rank, Shape shape) {
  while (shape.size() < rank) shape.insert(0, 1);
  return shape;
}

}  // namespace

Program::Program(std::span<const Instruction> instructions, std::span<const uint32_t> outputs)
    : plan_(std::make_shared<cpu::ProgramPlan>(instructions, outputs)) {}

void Program::run(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                  std::span<const Shape> shapes) const {
  const Axes order = result_order(shape, inputs);
  const bool is_row_major = std::ranges::is_sorted(order);
  const auto make = [&](const Shape& own, DType dtype) {
    return is_row_major ? Tensor::uninitialized(own, dtype)
                        : Tensor::uninitialized(own, dense_strides(own, order), dtype);
  };
  cpu::ProgramPass pass(*plan_, shape, order, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const uint32_t value = plan_->outputs[i];
    const DType dtype = plan_->values[value].dtype;
    if (!shapes.empty() && shapes[i] != shape && pass.can_sum_to(shapes[i])) {
      outputs[i] = make(is_row_major ? shapes[i] : with_rank(shape.size(), shapes[i]), dtype);
      pass.sum(value, outputs[i]);
    } else {
      outputs[i] = make(shape, dtype);
      pass.write(value, cpu::output<std::byte>(outputs[i]), false);
    }
  }
  pass.run();

  for (size_t i = 0; i < shapes.size(); ++i) {
    if (outputs[i].shape() == shapes[i]) continue;
    const Shape padded = with_rank(shape.size(), shapes[i]);
    Axes axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (outputs[i].shape()[axis] != padded[axis]) axes.push_back(axis);
    }
    outputs[i] =
        reshape(axes.empty() ? outputs[i] : reduce(Reducer::sum, outputs[i], axes), shapes[i]);
  }
}

bool Program::run_in_place(std::span<const Tensor> inputs, std::span<const Tensor> targets) const {
  for (const Tensor& target : targets) {
    const auto overlaps = [&](const Tensor& x) { return x.shares_storage_with(target); };
    const auto differs = [&](const Tensor& x) { return overlaps(x) && !x.is(target); };
    if (!target.is_contiguous() || std::ranges::count_if(targets, overlaps) != 1 ||
        std::ranges::any_of(inputs, differs)) {
      return false;
    }
  }

  const Shape& shape = targets[0].shape();
  const Axes order = Axes::all(shape.size());
  cpu::ProgramPass pass(*plan_, shape, order, inputs);
  for (size_t i = 0; i < targets.size(); ++i) {
    const uint32_t output = plan_->outputs[i];
    const auto input = std::ranges::find(inputs, targets[i].id(), &Tensor::id);
    const uint32_t last_use =
        input == inputs.end() ? 0 : plan_->values[plan_->inputs[input - inputs.begin()]].last_use;
    const bool is_still_needed =
        last_use > output || (last_use == output && !plan_->values[output].can_overwrite_operand());
    pass.write(output, targets[i].mutable_address(), is_still_needed);
  }
  pass.run();
  return true;
}

}  // namespace tapegrad::kernels
