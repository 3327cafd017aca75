#include "cpu/elementwise/program_plan.hpp"

#include "cpu/elementwise/functions.hpp"

namespace tapegrad::cpu {
namespace {

using kernels::Binary;
using kernels::Comparison;
using kernels::Function;
using Kind = ChainStep::Kind;
using Value = ProgramPlan::Value;

constexpr uint32_t nothing = UINT32_MAX;

bool is_chained(const Value& value) {
  return is_floating(value.dtype) && (value.arity == 4 || is_arithmetic(value.function));
}

// Adds the steps that compute `value` while the accumulator holds `held`. Returns whether they
// also read `held` from memory.
bool add_steps(std::vector<ChainStep>& chain, const Value& value, uint32_t held) {
  const auto& [a, b, c, d] = value.operands;
  const auto hold = [&](uint32_t operand) {
    if (held != operand) chain.push_back({Kind::load, operand});
  };
  if (value.arity == 1) {
    hold(a);
    chain.push_back({.kind = Kind::unary, .unary = std::get<kernels::Unary>(value.function)});
    return false;
  }
  const bool is_second = held == b;
  hold(is_second ? b : a);
  if (a == b && value.function == Function(Binary::mul)) {
    chain.push_back({Kind::square});
    return false;
  }
  ChainStep step{value.arity == 2 ? Kind::binary : Kind::compare, is_second ? a : b, is_second};
  if (value.arity == 2) {
    step.binary = std::get<Binary>(value.function);
    chain.push_back(step);
    return step.value == held;
  }
  step.comparison = std::get<Comparison>(value.function);
  chain.push_back(step);
  chain.push_back({.kind = Kind::choose, .value = c, .otherwise = d});
  return step.value == held || c == held || d == held;
}

}  // namespace

bool Value::can_overwrite_operand() const {
  const bool is_vector_code = arity == 4 || !(std::holds_alternative<kernels::Where>(function) ||
                                              std::holds_alternative<DType>(function));
  return is_floating(dtype) && is_vector_code;
}

ProgramPlan::ProgramPlan(std::span<const kernels::Instruction> instructions,
                         std::span<const uint32_t> results) {
  for (const auto& [function, dtype, arity, operands] : instructions) {
    if (arity == 0) inputs.push_back(values.size());
    values.push_back({function, dtype, arity, {operands[0], operands[1], operands[2]}});
    widest = std::max<int64_t>(widest, size_of(dtype));
  }
  // Each output is a value of its own, which is written to it.
  for (const uint32_t result : results) {
    const bool needs_copy = values[result].is_input() || std::ranges::count(outputs, result) != 0;
    if (needs_copy) values.push_back({values[result].dtype, values[result].dtype, 1, {result}});
    outputs.push_back(needs_copy ? values.size() - 1 : result);
  }
  merge_comparisons();
  note_uses();
  form_calls();
}

// A mask in registers is much cheaper than bools in memory.
void ProgramPlan::merge_comparisons() {
  for (Value& value : values) {
    if (!std::holds_alternative<kernels::Where>(value.function) || !is_floating(value.dtype))
      continue;
    const Value& condition = values[value.operands[0]];
    const Comparison* comparison = std::get_if<Comparison>(&condition.function);
    const auto differs = [&](uint32_t operand) { return values[operand].dtype != value.dtype; };
    if (comparison == nullptr || *comparison == Comparison::both ||
        *comparison == Comparison::either || std::ranges::any_of(condition.reads(), differs)) {
      continue;
    }
    value.arity = 4;
    value.operands = {condition.operands[0], condition.operands[1], value.operands[1],
                      value.operands[2]};
    value.function = *comparison == Comparison::not_equal ? Comparison::equal : *comparison;
    if (*comparison == Comparison::not_equal) std::swap(value.operands[2], value.operands[3]);
  }
}

void ProgramPlan::note_uses() {
  for (const uint32_t output : outputs) {
    values[output].last_use = nothing;
    ++values[output].uses;
  }
  for (uint32_t i = values.size(); i-- > 0;) {
    if (values[i].uses == 0) continue;
    for (const uint32_t operand : values[i].reads()) {
      values[operand].last_use = std::max(values[operand].last_use, i);
      ++values[operand].uses;
    }
  }
}

void ProgramPlan::form_calls() {
  std::vector<bool> is_stored(values.size(), true);
  uint32_t held = nothing;  // what the accumulator of the last call holds, if that is a chain
  for (uint32_t i = 0; i < values.size(); ++i) {
    const Value& value = values[i];
    if (value.is_input() || value.uses == 0) {
      is_stored[i] = false;
      continue;
    }
    if (!is_chained(value)) {
      calls.push_back({i});
      cost += find_kernel(value.function, values[value.operands[0]].dtype,
                          values[value.reads().back()].dtype)
                  .cost;
      held = nothing;
      continue;
    }
    ++cost;
    if (held == nothing || values[held].dtype != value.dtype) {
      calls.push_back({i});
      held = nothing;
    }
    std::vector<ChainStep>& chain = calls.back().chain;
    const size_t after_store = chain.size();
    const bool reads_held_from_memory = add_steps(chain, value, held);
    // A value that only the next one reads never leaves the registers.
    if (held != nothing && values[held].last_use == i && !reads_held_from_memory) {
      chain.erase(chain.begin() + static_cast<int64_t>(after_store) - 1);
      is_stored[held] = false;
    }
    chain.push_back({Kind::store, i});
    held = i;
  }
  assign_blocks(is_stored);
}

// A block is used again as soon as its value has been read for the last time.
void ProgramPlan::assign_blocks(const std::vector<bool>& is_stored) {
  std::vector<int> free;
  for (uint32_t i = 0; i < values.size(); ++i) {
    Value& value = values[i];
    if (value.uses == 0) continue;
    const auto release_operands = [&] {
      for (const uint32_t position : value.reads()) {
        const Value& operand = values[position];
        if (operand.last_use == i && operand.block >= 0 &&
            std::ranges::count(free, operand.block) == 0)
          free.push_back(operand.block);
      }
    };
    if (value.can_overwrite_operand()) release_operands();
    if (is_stored[i]) {
      if (free.empty()) free.push_back(blocks++);
      value.block = free.back();
      free.pop_back();
    }
    if (!value.can_overwrite_operand()) release_operands();
  }
}

}  // namespace tapegrad::cpu
