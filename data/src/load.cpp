#include <tapegrad/data/csv.hpp>
#include <tapegrad/data/idx.hpp>
#include <tapegrad/data/load.hpp>

#include "classes.hpp"
#include "folders.hpp"
#include "tables/layout.hpp"
#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load";

Dataset load_pixel_table(const Path& file, const LoadOptions& options) {
  return load_csv(file, {.label = options.label, .pixels = true});
}

std::optional<Path> only_one(const std::vector<Path>& files, std::string_view part) {
  std::optional<Path> found;
  for (const Path& file : files) {
    if (!contains(plain_name(file), part)) continue;
    if (found)
      fail(op, "{} or {} could be the data; name one file", found->string(), file.string());
    found = file;
  }
  return found;
}

Splits load_tables(const std::vector<Path>& tables, const LoadOptions& options) {
  const std::optional<Path> train_file = only_one(tables, "train");
  const Dataset train = load_pixel_table(train_file ? *train_file : *only_one(tables, ""), options);
  const std::optional<Path> test_file = only_one(tables, "test");
  if (!train_file || !test_file || test_file == train_file) return {train, {}};
  try {
    return with_common_classes(op, train, load_pixel_table(*test_file, options));
  } catch (const NoLabelsError&) {
    return {train, {}};  // a competition's test set, which cannot score anything
  }
}

std::optional<Path> folder_named(const Listing& listing,
                                 std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(listing.folders, name, plain_name);
    if (found != listing.folders.end()) return *found;
  }
  return std::nullopt;
}

bool has_pictures_within(const Listing& listing, int levels) {
  return levels > 0 && std::ranges::any_of(listing.folders, [&](const Path& folder) {
           const Listing inner = list_folder(op, folder);
           return std::ranges::any_of(inner.files, is_picture_file) ||
                  has_pictures_within(inner, levels - 1);
         });
}

Splits load_picture_parts(const Path& folder, const Listing& listing, const LoadOptions& options) {
  const std::optional<Path> train_folder = folder_named(listing, {"train", "training"});
  // Among folders that hold pictures directly, "train" is a class like "truck".
  if (!train_folder || list_folder(op, *train_folder).folders.empty())
    return {load_pictures(folder, options.pictures), {}};
  const Dataset train = load_pictures(*train_folder, options.pictures);
  const std::optional<Path> test_folder =
      folder_named(listing, {"test", "testing", "val", "valid", "validation"});
  if (!test_folder || list_folder(op, *test_folder).folders.empty()) return {train, {}};
  return with_common_classes(op, train, load_pictures(*test_folder, options.pictures));
}

Splits load_as_given(const Path& path, const LoadOptions& options) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) fail(op, "cannot open {}: {}", path.string(), error.message());
  if (!is_directory(status)) {
    if (contains(plain_name(path), "ubyte"))
      fail(op, "{} is one IDX file; name the folder of images and labels", path.string());
    return {load_pixel_table(path, options), {}};
  }
  if (find_idx_folder(path)) return load_mnist(path);

  const Listing listing = list_folder(op, path);
  std::vector<Path> tables = listing.files;
  std::erase_if(tables, [](const Path& file) { return !plain_name(file).ends_with(".csv"); });
  // A CSV file beside folders of pictures is more likely a note on them.
  if (has_pictures_within(listing, 2)) return load_picture_parts(path, listing, options);
  if (!tables.empty()) return load_tables(tables, options);
  fail(op, "{} holds no IDX files, CSV file or folders of pictures", path.string());
}

}  // namespace

Splits load(const Path& path, const LoadOptions& options) {
  if (!(options.test_fraction >= 0 && options.test_fraction < 1))
    fail(op, "test_fraction must be at least 0 and below 1, not {}", options.test_fraction);
  Splits given = load_as_given(path, options);
  if (!given.test.empty() || options.test_fraction == 0) return given;
  return split(given.train, options.test_fraction, options.seed);
}

}  // namespace tapegrad::data
