#include "checkpoint.hpp"

#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "model_state.hpp"

namespace tapegrad {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores, samples, loss, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepRecord, step, seconds, loss, lr)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochRecord, epoch, step, seconds, lr, train, validation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(History, steps, epochs, best_epoch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TermSums, total, weight, value, factor, product)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, samples, loss, terms, metric_sums, metric_weights)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunIdentity, facts, latest_facts, steps, schedule, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, history, last_step, this_epoch, steps_per_record,
                                   unrecorded_loss, best_score)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RandomState, seed, streams_drawn)
namespace data {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoaderPosition, seed, epoch, sample)
}

namespace {

/// All that is not a tensor. It is stored as CBOR, which unlike JSON text has NaN.
struct Progress {
  RunState run;
  RandomState random;
  data::LoaderPosition loader;
  RunIdentity identity;  ///< without facts, if the file did not record it
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, run, random, loader, identity)

/// The first release counted every batch by its samples, and recorded no identity.
nlohmann::json migrated(nlohmann::json progress) {
  if (progress.contains("identity")) return progress;
  progress["identity"] = RunIdentity{};
  nlohmann::json& tally = progress.at("run").at("this_epoch");
  tally["terms"] = nlohmann::json::array();
  tally["metric_weights"] =
      std::vector<double>(tally.at("metric_sums").size(), tally.at("samples").get<double>());
  return progress;
}

constexpr const char* progress_name = "fit/progress";
constexpr const char* setup_name = "fit/setup";
constexpr const char* model_prefix = "model/";
constexpr const char* best_prefix = "best/";
constexpr const char* outside_prefix = "outside/";

void add_under(const std::string& prefix, const NamedTensors& tensors, TensorFile& file) {
  for (const auto& [name, tensor] : tensors) file.tensors.push_back({prefix + name, tensor});
}

NamedTensors tensors_under(std::string_view prefix, const TensorFile& file) {
  NamedTensors found;
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(prefix)) found.push_back({name.substr(prefix.size()), tensor});
  }
  return found;
}

Progress read_progress(const TensorFile& file, const std::string& path, const std::string& setup) {
  const Tensor* bytes = file.find(progress_name);
  if (bytes == nullptr || !file.metadata.contains(setup_name)) {
    fail("fit", "{} is not a checkpoint. Choose another path; nn::load reads weights alone", path);
  }
  if (const std::string& saved = file.metadata.at(setup_name); saved != setup) {
    fail("fit", "{} is of another run, with {}; this one has {}. Choose another path, or remove it",
         path, saved, setup);
  }
  try {
    return migrated(nlohmann::json::from_cbor(bytes->to_vector<uint8_t>())).get<Progress>();
  } catch (const nlohmann::json::exception& error) {
    fail("fit", "the checkpoint {} cannot be read: {}", path, error.what());
  }
}

void require_same_run(const RunIdentity& saved, const RunIdentity& now, const std::string& path) {
  std::vector<std::string> changes = changes_between(saved, now);
  if (changes.empty()) return;
  constexpr size_t most_shown = 6;
  if (changes.size() > most_shown) {
    changes[most_shown - 1] = fmt::format("and {} more", changes.size() - most_shown + 1);
    changes.resize(most_shown);
  }
  fail("fit",
       "{} is of another run: {}. To start afresh, choose another path or remove the file; to go "
       "on from it anyway, set checkpoint.allow_changes",
       path, fmt::join(changes, "; "));
}

// The saved state holds the rates given to `set_lr`, which must not undo a change that was allowed.
void import_keeping_new_rates(optim::Optimizer& optimizer, const TensorFile& file,
                              const Facts& saved, const Facts& now) {
  std::map<size_t, double> new_rates;
  for (size_t group = 0; group < optimizer.group_count(); ++group) {
    const auto was = saved.find(option_name("lr", group));
    if (was != saved.end() && was->second != now.at(was->first)) {
      new_rates[group] = optimizer.option_values(group).at("lr");
    }
  }
  optimizer.import_state(file);
  for (const auto& [group, lr] : new_rates) optimizer.set_lr(lr, group);
}

}  // namespace

std::optional<TensorFile> read_checkpoint(const std::string& path, Ranks& ranks) {
  std::error_code left_for_saving_to_report;
  const bool is_first = ranks.rank() == 0;
  if (!ranks.any(is_first && std::filesystem::exists(path, left_for_saving_to_report))) return {};
  if (ranks.size() == 1) return load_safetensors(path);
  return parse_safetensors(ranks.from_first(is_first ? read_file(path) : ""), path);
}

void Checkpoint::save() const {
  TensorFile file = optimizer.export_state();
  add_under(model_prefix, model.state(), file);
  add_under(best_prefix, state.best_weights, file);
  add_under(outside_prefix, parameters_outside(model, optimizer), file);
  Progress progress{state, random_state(), loader.position(), identity};
  progress.identity.latest_facts = optimizer_facts(model, optimizer);
  file.tensors.push_back({progress_name, tensor(nlohmann::json::to_cbor(progress))});
  file.metadata[setup_name] = setup;
  if (options.on_save) options.on_save(file);
  save_safetensors(file, options.path);
}

void Checkpoint::load(const TensorFile& file, const std::string& name) {
  Progress progress = read_progress(file, name, setup);
  if (progress.run.last_step.step > identity.steps) {
    fail("fit", "{} is at step {}, past this run's {}. Raise epochs, or choose another path", name,
         progress.run.last_step.step, identity.steps);
  }
  if (!options.allow_changes && !progress.identity.facts.empty()) {
    require_same_run(progress.identity, identity, name);
    identity.facts = progress.identity.facts;
  }
  if (options.on_load) options.on_load(file);
  nn::load_state(model, tensors_under(model_prefix, file));
  import_keeping_new_rates(optimizer, file, progress.identity.facts, identity.facts);
  for (const auto& [own_name, parameter] : parameters_outside(model, optimizer)) {
    const Tensor* saved = file.find(outside_prefix + own_name);
    if (saved != nullptr) kernels::copy_into(parameter, *saved);
  }
  loader.seek(progress.loader);
  state = std::move(progress.run);
  state.best_weights = tensors_under(best_prefix, file);
  set_random_state(progress.random);
}

}  // namespace tapegrad
