#include <tapegrad/tensor/kernels/program.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "cpu/elementwise/program_pass.hpp"

namespace tapegrad::kernels {
namespace {

// Vector kernels load before they store, so their result may take the place of an operand.
bool can_overwrite_operand(const Instruction& instruction) {
  const Function& function = instruction.function;
  return is_floating(instruction.dtype) &&
         (std::holds_alternative<Unary>(function) || std::holds_alternative<Binary>(function) ||
          std::holds_alternative<Ternary>(function));
}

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

Program::Program(std::vector<Instruction> instructions, std::vector<uint32_t> outputs) {
  // Each output gets an instruction of its own, which writes it.
  for (const uint32_t output : outputs) {
    const bool needs_copy =
        instructions[output].arity == 0 || std::ranges::count(outputs_, output) != 0;
    const DType dtype = instructions[output].dtype;
    if (needs_copy) instructions.push_back({dtype, dtype, 1, {output}});
    outputs_.push_back(needs_copy ? instructions.size() - 1 : output);
  }
  for (const Instruction& instruction : instructions) {
    const auto position = static_cast<uint32_t>(values_.size());
    for (int n = 0; n < instruction.arity; ++n)
      values_[instruction.operands[n]].last_use = position;
    if (instruction.arity == 0) inputs_.push_back(position);
    values_.push_back({instruction});
    widest_ = std::max<int64_t>(widest_, size_of(instruction.dtype));
  }
  for (const uint32_t output : outputs_) values_[output].last_use = UINT32_MAX;

  // A block is used again as soon as its value has been read for the last time.
  std::vector<uint32_t> free;
  for (uint32_t i = 0; i < values_.size(); ++i) {
    const Instruction& instruction = values_[i].instruction;
    if (instruction.arity == 0) continue;
    const auto release_operands = [&] {
      for (int n = 0; n < instruction.arity; ++n) {
        const Value& operand = values_[instruction.operands[n]];
        if (operand.last_use == i && operand.instruction.arity != 0 &&
            std::ranges::count(free, operand.block) == 0) {
          free.push_back(operand.block);
        }
      }
    };
    const bool overwrites = can_overwrite_operand(instruction);
    if (overwrites) release_operands();
    if (free.empty()) free.push_back(blocks_++);
    values_[i].block = free.back();
    free.pop_back();
    if (!overwrites) release_operands();
  }
}

void Program::run(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                  std::span<const Shape> shapes) const {
  const Axes order = result_order(shape, inputs);
  const bool is_row_major = std::ranges::is_sorted(order);
  const auto make = [&](const Shape& own, DType dtype) {
    return is_row_major ? Tensor::uninitialized(own, dtype)
                        : Tensor::uninitialized(own, dense_strides(own, order), dtype);
  };
  Pass pass(*this, shape, order, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = values_[outputs_[i]].instruction.dtype;
    if (!shapes.empty() && shapes[i] != shape && pass.can_sum_to(shapes[i])) {
      outputs[i] = make(is_row_major ? shapes[i] : with_rank(shape.size(), shapes[i]), dtype);
      pass.sum_into(outputs_[i], outputs[i]);
    } else {
      outputs[i] = make(shape, dtype);
      pass.write_into(outputs_[i], outputs[i], cpu::output<std::byte>(outputs[i]), false);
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
  Pass pass(*this, shape, Axes::all(shape.size()), inputs);
  for (size_t i = 0; i < targets.size(); ++i) {
    const uint32_t output = outputs_[i];
    const auto input = std::ranges::find(inputs, targets[i].id(), &Tensor::id);
    const uint32_t last_use =
        input == inputs.end() ? 0 : values_[inputs_[input - inputs.begin()]].last_use;
    const bool is_still_needed =
        last_use > output ||
        (last_use == output && !can_overwrite_operand(values_[output].instruction));
    pass.write_into(output, targets[i], static_cast<std::byte*>(targets[i].mutable_address()),
                    is_still_needed);
  }
  pass.run();
  return true;
}

}  // namespace tapegrad::kernels
