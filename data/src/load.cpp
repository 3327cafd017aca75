#include <tapegrad/data/csv.hpp>
#include <tapegrad/data/load.hpp>

#include "folders.hpp"
#include "images/sources.hpp"
#include "tables/layout.hpp"
#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load";

CsvOptions csv_options(const LoadOptions& options) {
  return {.label = options.label,
          .pixels = true,
          .label_column = options.label_column,
          .separator = options.separator,
          .header = options.header,
          .pixel_range = options.pixel_range,
          .transposed = options.transposed,
          .like = options.like};
}

template <class Test>
std::optional<Path> only_one(const std::vector<Path>& files, const Test& name_fits) {
  std::optional<Path> found;
  for (const Path& file : files) {
    if (!name_fits(plain_name(file))) continue;
    if (found)
      fail(op, "{} or {} could be the data; name one file", found->string(), file.string());
    found = file;
  }
  return found;
}

Splits load_tables(const std::vector<Path>& tables, const CsvOptions& options) {
  const std::optional<Path> train =
      only_one(tables, [](const std::string& name) { return contains(name, "train"); });
  if (!train) return {load_csv(*only_one(tables, [](auto&&) { return true; }), options), {}};
  std::string twin = plain_name(*train);
  twin.replace(twin.find("train"), 5, "test");
  const std::optional<Path> test = only_one(
      tables, [&](const std::string& name) { return name == twin || has_word(name, "test"); });
  if (!test || test == train) return {load_csv(*train, options), {}};
  const Dataset samples = load_csv(*train, options);
  try {
    return with_test_table(samples, *test, options);
  } catch (const NoLabelsError&) {
    return {samples, {}};  // a competition's test set, which cannot score anything
  }
}

// Nothing in a table says that it holds pixels, and a few columns often make a square by chance.
Splits unless_tiny(Splits parts, const Path& path, const LoadOptions& options) {
  constexpr int64_t smallest_image = 6 * 6;
  const int64_t numbers = parts.train.first(1).all().inputs.numel();
  if (numbers >= smallest_image || options.pixel_range || options.like.pixel_range) return parts;
  fail(op,
       "{} has only {} numbers a sample, which look like a table's and not like pixels; if they "
       "are pixels, give their `pixel_range`",
       path.string(), numbers);
}

Splits load_as_given(const Path& path, const LoadOptions& options) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) fail(op, "cannot open {}: {}", path.string(), error.message());
  const PixelOptions pixels{options.pixel_range, options.like.pixel_range, options.transposed};
  if (!is_directory(status)) {
    if (contains(plain_name(path), "ubyte"))
      fail(op, "{} is one IDX file; name the folder of images and labels", path.string());
    if (plain_name(path).ends_with(".npz")) return load_npz_images(path, pixels);
    return unless_tiny({load_csv(path, csv_options(options)), {}}, path, options);
  }
  if (const std::optional<Path> folder = find_idx_folder(path))
    return load_idx_folder(*folder, pixels);
  // A CSV file beside folders of images is more likely a note on them.
  if (std::optional<Splits> parts = load_class_folders(path, options.pictures)) return *parts;

  const std::vector<Path> files = list_folder(op, path).files;
  std::vector<Path> tables = files;
  std::erase_if(tables, [](const Path& file) {
    return !plain_name(file).ends_with(".csv") && !plain_name(file).ends_with(".tsv");
  });
  if (!tables.empty()) return unless_tiny(load_tables(tables, csv_options(options)), path, options);
  if (const auto arrays = only_one(files, [](const auto& name) { return name.ends_with(".npz"); }))
    return load_npz_images(*arrays, pixels);
  fail(op, "{} holds no IDX files, CSV or .npz file, or folders of images", path.string());
}

void check_test_fraction(double fraction) {
  if (!(fraction >= 0 && fraction < 1))
    fail(op, "test_fraction must be at least 0 and below 1, not {}", fraction);
}

Splits with_test_part(Splits given, double fraction, uint64_t seed) {
  if (!given.test.empty() || fraction == 0) return given;
  return split(given.train, fraction, seed);
}

}  // namespace

Splits load(const Path& path, const LoadOptions& options) {
  check_test_fraction(options.test_fraction);
  return with_test_part(load_as_given(path, options), options.test_fraction, options.seed);
}

Splits load_image_folders(const Path& folder, const ImageFolderOptions& options) {
  check_test_fraction(options.test_fraction);
  const std::optional<Splits> given = load_class_folders(folder, std::nullopt);
  if (!given) fail(op, "{} has no folders of images; it needs one for each class", folder.string());
  return with_test_part(*given, options.test_fraction, options.seed);
}

}  // namespace tapegrad::data
