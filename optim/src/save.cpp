#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include "saved_state.hpp"

// Numbers are saved as tensors too, which keeps every bit of them.
namespace tapegrad::optim {
namespace {

Tensor count(int64_t value) { return full({}, value, DType::i64); }
Tensor number(double value) { return full({}, value, DType::f64); }
Tensor sizes_of(const Tensor& x) { return tensor(std::span(x.shape().begin(), x.shape().end())); }

std::string rule_key(std::string_view prefix) { return fmt::format("{}/rule", prefix); }
std::string rate_key(size_t group) { return fmt::format("lr/{}", group); }

void write(const SchedulePosition& position, NamedTensors& out) {
  out.push_back({"schedule/step", count(position.step)});
  out.push_back({"schedule/plateau_factor", number(position.plateau_factor)});
  out.push_back({"schedule/best_metric", number(position.best_metric)});
  out.push_back({"schedule/bad_reports", count(position.bad_reports)});
  out.push_back({"schedule/cooldown_left", count(position.cooldown_left)});
}

SchedulePosition read_position(SavedState& saved) {
  return {.step = saved.take_count("schedule/step"),
          .plateau_factor = saved.take_factor("schedule/plateau_factor"),
          .best_metric = saved.take("schedule/best_metric", {}, DType::f64).item<double>(),
          .bad_reports = saved.take_count("schedule/bad_reports"),
          .cooldown_left = saved.take_count("schedule/cooldown_left")};
}

void write(const ParameterState& state, NamedTensors& out) {
  out.push_back({"shape/" + state.name, sizes_of(state.parameter)});
  out.push_back({"steps/" + state.name, count(state.steps)});
  out.push_back({"slot_count/" + state.name, count(std::ssize(state.slots))});
  for (const auto& [name, slot] : state.slots)
    out.push_back({fmt::format("slots/{}/{}", state.name, name), kernels::clone(slot)});
}

void read_slots(SavedState& saved, ParameterState& state, bool any_shape) {
  const std::string folder = "slots/" + state.name;
  const Tensor& parameter = state.parameter;
  for (const auto& [name, slot] : saved.take_folder(folder)) {
    if (!is_floating(slot.dtype()) ||
        !(any_shape || broadcasts_to(slot.shape(), parameter.shape()))) {
      saved.complain(fmt::format("{}/{}", folder, name),
                     fmt::format("is {} {}, but the parameter is {} {}", slot.dtype(), slot.shape(),
                                 parameter.dtype(), parameter.shape()));
    }
    state.slots.push_back({name, kernels::clone(slot)});
  }
  const int64_t expected = saved.take_count("slot_count/" + state.name);
  if (std::ssize(state.slots) != expected)
    saved.complain(folder, fmt::format("has {} of {} slots", state.slots.size(), expected));
}

ParameterState read_state(SavedState& saved, const ParameterState& present, bool any_shape) {
  ParameterState state{present.name, present.parameter, present.group};
  const std::string shape_key = "shape/" + state.name;
  const bool is_saved = saved.contains(shape_key);
  const Shape shape =
      saved.take(shape_key, {state.parameter.dim()}, DType::i64).to_vector<int64_t>();
  if (!is_saved) return state;
  if (shape != state.parameter.shape())
    saved.complain(shape_key, fmt::format("holds {}, not {}", shape, state.parameter.shape()));
  state.steps = saved.take_count("steps/" + state.name);
  read_slots(saved, state, any_shape);
  return state;
}

void require_rule(std::string_view rule, const TensorFile& file, std::string_view prefix) {
  const auto saved = file.metadata.find(rule_key(prefix));
  if (saved == file.metadata.end())
    fail(rule, "the saved state lacks the metadata \"{}\", which names its rule", rule_key(prefix));
  if (saved->second != rule) fail(rule, "the saved state is that of {}", saved->second);
}

}  // namespace

TensorFile Optimizer::export_state(std::string_view prefix) const {
  NamedTensors tensors{{"steps", count(steps_)}};
  write(position_, tensors);
  for (size_t group = 0; group < rates_.size(); ++group) {
    if (const std::optional<double> lr = rates_[group].replaced)
      tensors.push_back({rate_key(group), number(*lr)});
  }
  for (const ParameterState& state : states_) write(state, tensors);
  for (NamedTensor& named : tensors) named.name = fmt::format("{}/{}", prefix, named.name);
  return {std::move(tensors), {{rule_key(prefix), name_}}};
}

void Optimizer::import_state(const TensorFile& file, std::string_view prefix) {
  SavedState saved(name_, file, prefix);
  require_rule(name_, file, prefix);
  const int64_t steps = saved.take_count("steps");
  const SchedulePosition position = read_position(saved);
  std::vector<Rate> rates;
  for (size_t group = 0; group < rates_.size(); ++group) {
    rates.push_back({rates_[group].initial});
    if (saved.contains(rate_key(group))) rates.back().replaced = saved.take_factor(rate_key(group));
  }
  std::vector<ParameterState> states;
  for (const ParameterState& present : states_)
    states.push_back(read_state(saved, present, has_slots_of_any_shape()));
  saved.finish();

  steps_ = steps;
  position_ = position;
  rates_ = std::move(rates);
  std::ranges::move(states, states_.begin());  // references from `state` stay valid
}

void save(const Optimizer& optimizer, const std::filesystem::path& path) {
  save_safetensors(optimizer.export_state(), path);
}

void load(Optimizer& optimizer, const std::filesystem::path& path) {
  optimizer.import_state(load_safetensors(path));
}

}  // namespace tapegrad::optim
