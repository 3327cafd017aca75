#include "checkpoint.hpp"

#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/files.hpp>

#include <nlohmann/json.hpp>

namespace tapegrad {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores, samples, loss, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepRecord, step, seconds, loss, lr)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochRecord, epoch, step, seconds, lr, train, validation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(History, steps, epochs, best_epoch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, samples, loss, metric_sums)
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
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, run, random, loader)

constexpr const char* progress_name = "fit/progress";
constexpr const char* setup_name = "fit/setup";
constexpr const char* model_prefix = "model/";
constexpr const char* best_prefix = "best/";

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
    return nlohmann::json::from_cbor(bytes->to_vector<uint8_t>()).get<Progress>();
  } catch (const nlohmann::json::exception& error) {
    fail("fit", "the checkpoint {} cannot be read: {}", path, error.what());
  }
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
  const Progress progress{state, random_state(), loader.position()};
  file.tensors.push_back({progress_name, tensor(nlohmann::json::to_cbor(progress))});
  file.metadata[setup_name] = setup;
  if (options.on_save) options.on_save(file);
  save_safetensors(file, options.path);
}

void Checkpoint::load(const TensorFile& file, const std::string& name) const {
  Progress progress = read_progress(file, name, setup);
  if (options.on_load) options.on_load(file);
  nn::load_state(model, tensors_under(model_prefix, file));
  optimizer.import_state(file);
  loader.seek(progress.loader);
  state = std::move(progress.run);
  state.best_weights = tensors_under(best_prefix, file);
  set_random_state(progress.random);
}

}  // namespace tapegrad
