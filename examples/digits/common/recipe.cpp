#include "common/recipe.hpp"

#include <tapegrad/tensor/files.hpp>

#include <nlohmann/json.hpp>

#include <cmath>

#include "common/optimizers.hpp"
#include "common/presets.hpp"
#include "common/table.hpp"

namespace digits {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, preset, model, channels, kernel, hidden, dropout,
                                   optimizer, lr, weight_decay, batch_size, epochs, schedule,
                                   warmup, label_smoothing, augment, data, prepare, validation,
                                   patience, seed, epochs_are_final, format)

namespace {

struct NamedSchedule {
  std::string_view name;
  optim::Schedule (*make)(int64_t steps);
};

constexpr std::array schedules{
    NamedSchedule{"cosine", [](int64_t steps) { return optim::cosine(steps); }},
    NamedSchedule{"constant", [](int64_t /*steps*/) { return optim::Schedule{}; }},
};

const Recipe& find_preset(const std::string& name, const std::string& model) {
  for (const Recipe& preset : presets) {
    if (preset.preset == name && preset.model == model) return preset;
  }
  fail("--preset", "there is no \"{}\" recipe for --model {}", name, model);
}

template <class T>
void require(bool holds, const char* flag, const char* rule, T value) {
  if (!holds) fail(flag, "must be {}, not {}", rule, value);
}

void check(const Recipe& r) {
  const auto require_share = [](const char* flag, double value) {
    require(value >= 0 && value < 1, flag, "at least 0 and less than 1", value);
  };
  require_share("--dropout", r.dropout);
  require_share("--warmup", r.warmup);
  require_share("--label-smoothing", r.label_smoothing);
  require_share("--validation", r.validation);
  require(r.lr > 0 && std::isfinite(r.lr), "--lr", "a positive number", r.lr);
  require(r.weight_decay >= 0 && std::isfinite(r.weight_decay), "--weight-decay", "0 or more",
          r.weight_decay);
  require(r.epochs >= 1 && r.epochs <= 1'000'000, "--epochs", "from 1 to 1000000", r.epochs);
  require(r.kernel % 2 == 1, "--kernel", "a positive odd number", r.kernel);
  require(r.patience >= 0, "--patience", "0 or more", r.patience);
  if (r.patience > 0 && r.validation == 0) fail("--patience", "needs --validation, such as 0.1");
  if (r.model == "cnn" && r.channels.empty()) fail("--channels", "a CNN needs at least one block");
}

Json fields_of(const Recipe& recipe) {
  Json fields = recipe;
  fields.update(recipe.file.as_json());
  return fields;
}

Recipe from_fields(const Json& fields) {
  auto recipe = fields.get<Recipe>();
  recipe.file.update(fields);
  return recipe;
}

std::string as_typed(std::string_view field, const Json& value) {
  return field == "batch_size" && value == full_batch ? "full" : to_text(value);
}

}  // namespace

std::vector<std::string> schedule_names() { return names_in(schedules); }
std::vector<std::string> augmentation_names() { return names_in(augmentations); }

Recipe make_recipe(const Json& flags) {
  const Recipe usual;
  Recipe preset =
      find_preset(flags.value("preset", usual.preset), flags.value("model", usual.model));
  for (const char* field : {"channels", "kernel"}) {
    if (flags.contains(field) && preset.model != "cnn") fail(flag_of(field), "needs --model cnn");
  }
  // A preset's rate and decay suit only its own optimizer.
  if (flags.value("optimizer", preset.optimizer) != preset.optimizer) {
    preset.lr = 0;
    preset.weight_decay = 0;
  }
  Json merged = preset;
  merged.update(flags);
  Recipe recipe = from_fields(merged);
  if (recipe.lr == 0 && !flags.contains("lr")) {
    recipe.lr = default_rate(recipe.optimizer, batch_size_for(recipe, INT64_MAX));
  }
  recipe.epochs_are_final = flags.contains("epochs");
  check(recipe);
  return recipe;
}

void require_same(const Recipe& recipe, const Json& flags) {
  const Json saved = fields_of(recipe);
  for (const auto& flag : flags.items()) {
    if (!saved.contains(flag.key())) {
      fail(flag_of(flag.key()),
           "this run began without it. Leave it out to resume the run, or start a new one");
    }
    if (flag.value() == saved.at(flag.key())) continue;
    fail(flag_of(flag.key()),
         "this run began with {}, not {}. Leave the flag out to resume it, or start a new run",
         as_typed(flag.key(), saved.at(flag.key())), as_typed(flag.key(), flag.value()));
  }
}

void settle_epochs(Recipe& recipe, int64_t samples) {
  if (recipe.epochs_are_final) return;
  constexpr double enough_batches = 120, largest_factor = 10;
  const double batches = std::ceil(static_cast<double>(samples) /
                                   static_cast<double>(batch_size_for(recipe, samples)));
  const double factor = std::clamp(enough_batches / batches, 1.0, largest_factor);
  recipe.epochs = std::llround(factor * static_cast<double>(recipe.epochs));
  recipe.epochs_are_final = true;
}

int64_t batch_size_for(const Recipe& recipe, int64_t samples) {
  return recipe.batch_size == full_batch ? samples : std::min(recipe.batch_size, samples);
}

optim::Schedule make_schedule(const Recipe& recipe, int64_t steps) {
  const auto rising = static_cast<int64_t>(recipe.warmup * static_cast<double>(steps));
  optim::Schedule rest = row_named(recipe.schedule, schedules, "--schedule").make(steps - rising);
  return rising > 0 ? optim::warmup(rising, rest) : rest;
}

std::optional<data::Augmentation> make_augmentation(const Recipe& recipe, const Shape& image) {
  auto distortion = row_named(recipe.augment, augmentations, "--augment").distortion;
  if (!distortion || recipe.format == 1) return distortion;
  const double share = std::min(1.0, static_cast<double>(std::min(image[1], image[2])) / 28);
  distortion->shift *= share;
  distortion->elastic *= share;
  return distortion;
}

std::string describe(const Recipe& recipe) {
  return fmt::format("{} at {:.3g} ({}), {} epoch{}, {}, {} augmentation", recipe.optimizer,
                     recipe.lr, recipe.schedule, recipe.epochs, recipe.epochs == 1 ? "" : "s",
                     recipe.batch_size == full_batch
                         ? "full batch"
                         : fmt::format("batches of {}", recipe.batch_size),
                     recipe.augment == "none" ? "no" : recipe.augment);
}

// A path may have any bytes. Where they are not UTF-8, they are written as a list of numbers.
std::string recipe_as_text(const Recipe& recipe) {
  Json fields = fields_of(recipe);
  if (as_utf8(recipe.data) != recipe.data) {
    fields["data"] = std::vector<uint8_t>(recipe.data.begin(), recipe.data.end());
  }
  return to_text(fields, 2) + "\n";
}

Recipe parse_recipe(const std::string& text, const std::string& name) {
  try {
    Json fields = Json::parse(text);
    if (fields.at("data").is_array()) {
      const auto bytes = fields["data"].get<std::vector<uint8_t>>();
      fields["data"] = std::string(bytes.begin(), bytes.end());
    }
    fields.emplace("format", 1);
    if (fields["format"] > Recipe().format) fail(name, "a newer version of digits wrote it");
    Recipe recipe = from_fields(fields);
    check(recipe);
    return recipe;
  } catch (const Json::exception& error) {
    fail(name, "this is not a recipe: {}", error.what());
  }
}

void save_recipe(const Recipe& recipe, const std::filesystem::path& path) {
  write_file(path, recipe_as_text(recipe));
}

Recipe load_recipe(const std::filesystem::path& path) {
  return parse_recipe(read_file(path), path.string());
}

}  // namespace digits
