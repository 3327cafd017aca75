#include "train/run_data.hpp"

#include "common/format_1.hpp"

namespace digits {
namespace {

// A table with 4, 9, 16 or 25 columns passes for square images, and distorting it ruins it.
void require_large_enough_to_distort(const Recipe& recipe, const Shape& input) {
  constexpr int64_t smallest_side = 6;
  if (recipe.augment == "none" || std::min(input[1], input[2]) >= smallest_side) return;
  fail(recipe.data,
       "its samples are {} by {} numbers, which is too small to distort and may be a "
       "table rather than images; add --augment none",
       input[1], input[2]);
}

}  // namespace

void RunData::require_unchanged(const std::string& source, const std::string& saved) const {
  if (!saved.empty() && (saved == fingerprint || saved == format_1_fingerprint)) return;
  fail(source, "this data has changed since the run began. Restore it, or start a new run");
}

RunData load_run_data(const Recipe& recipe) {
  const DataOptions options{.prepare = recipe.prepare, .flags = recipe.file};
  if (recipe.format > 1) return {for_training(load_as_given(recipe.data, options))};
  const data::Splits given = format_1::load_as_given(recipe.data, options);
  return {for_training(given), format_1::fingerprint_of(given.train)};
}

RunData load_training_data(const Recipe& recipe, Ranks& ranks) {
  RunData data = load_run_data(recipe);
  if (data.train.class_names().size() < 2) fail(recipe.data, "there must be at least two classes");
  if (recipe.format > 1) require_large_enough_to_distort(recipe, data.train.input_shape());
  ranks.require_same("--data", "data with the fingerprint " + data.fingerprint);
  return data;
}

}  // namespace digits
