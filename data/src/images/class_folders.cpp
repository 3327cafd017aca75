#include <tapegrad/data/load.hpp>
#include <tapegrad/data/picture.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "classes.hpp"
#include "folders.hpp"
#include "images/sources.hpp"
#include "naming_file.hpp"
#include "stack.hpp"
#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load_pictures";

Tensor read_input(const Path& file, const PictureOptions& options) {
  const Tensor image = load_picture(file);
  if (options.prepare) return naming_file(file, [&] { return options.prepare(image); });
  const Tensor sized =
      resize(options.colour ? image : to_grey(image), options.height, options.width);
  return options.colour ? kernels::expand(sized, {3, -1, -1}) : sized;
}

Tensor read_inputs(const std::vector<Path>& files, const PictureOptions& options) {
  const Tensor first = read_input(files[0], options);
  Tensor inputs = stack_for(std::ssize(files), first);
  parallel_for(std::ssize(files), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      put_in_stack(inputs, i, i == 0 ? first : read_input(files[i], options), files[i].string());
  });
  return inputs;
}

// `above` holds the folders that lead here, so that a link to one of them is not followed for ever.
void add_images(const Path& folder, std::vector<Path>& above, std::vector<Path>& files) {
  std::error_code error;
  if (std::ranges::any_of(above, [&](const Path& one) { return equivalent(one, folder, error); }))
    return;
  const Listing listing = list_folder(op, folder);
  std::ranges::copy_if(listing.files, std::back_inserter(files), is_image_file);
  above.push_back(folder);
  for (const Path& inner : listing.folders) add_images(inner, above, files);
  above.pop_back();
}

std::vector<Path> images_under(const Path& folder) {
  std::vector<Path> above{folder.parent_path()}, files;
  add_images(folder, above, files);
  return files;
}

bool has_images(const Path& folder) { return !images_under(folder).empty(); }

std::vector<Path> folders_of_images(const Path& folder) {
  std::vector<Path> folders = list_folder(op, folder).folders;
  std::erase_if(folders, std::not_fn(has_images));
  return folders;
}

bool has_only_nested_images(const Path& folder) {
  return std::ranges::none_of(list_folder(op, folder).files, is_image_file);
}

// The first of `names` that holds class folders. Loose images are unlabelled, or a class.
std::optional<Path> find_part(const std::vector<Path>& folders,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(folders, name, plain_name);
    if (found != folders.end() && !folders_of_images(*found).empty()) return *found;
  }
  return std::nullopt;
}

Dataset read_classes(const Path& folder, const std::optional<PictureOptions>& options) {
  const std::vector<Path> classes = folders_of_images(folder);
  if (classes.empty())
    fail(op, "{} has no folders of images; it needs one for each class", folder.string());
  const auto training_part = std::ranges::find_if(
      classes, [](const Path& one) { return contains(plain_name(one), "train"); });
  if (training_part != classes.end() && has_only_nested_images(*training_part) &&
      std::ranges::any_of(classes, [](const Path& one) {
        return has_word(plain_name(one), "test") || has_word(plain_name(one), "val");
      })) {
    fail(op,
         "{} looks like a part of the data, not a class; name the folder that holds the classes",
         training_part->string());
  }
  if (!has_only_nested_images(folder))
    log_warning(
        fmt::format("the images directly in {} have no class, and are left out", folder.string()));
  std::vector<Path> files;
  ClassLabels labels;
  for (const Path& class_folder : classes) {
    for (const Path& file : images_under(class_folder)) {
      files.push_back(file);
      labels.add(class_folder.filename().string());
    }
  }
  if (options) return labels.with_inputs(read_inputs(files, *options));
  const Dataset file_numbers = labels.with_inputs(arange(labels.size()));
  return file_numbers.map_inputs([files = std::move(files)](const Tensor& number) {
    return kernels::expand(load_picture(files[number.item<int64_t>()]), {3, -1, -1});
  });
}

}  // namespace

Dataset load_pictures(const Path& folder, const PictureOptions& options) {
  return read_classes(folder, options);
}

std::optional<Splits> load_class_folders(const Path& folder,
                                         const std::optional<PictureOptions>& options) {
  const std::vector<Path> folders = folders_of_images(folder);
  if (folders.empty()) return std::nullopt;
  const std::optional<Path> train_folder = find_part(folders, {"train", "training"});
  if (!train_folder) {
    // An archive often unpacks into one more folder.
    if (folders.size() == 1 && has_only_nested_images(folders[0]))
      return load_class_folders(folders[0], options);
    return Splits{read_classes(folder, options), {}};
  }
  const std::initializer_list<std::string_view> test_names{"test", "testing", "val", "valid",
                                                           "validation"};
  if (folders.size() > 1 && std::ranges::none_of(folders, [&](const Path& one) {
        return std::ranges::count(test_names, plain_name(one)) != 0;
      })) {
    fail(op, "{} could be the training part or a class; name it as the data, or rename it",
         train_folder->string());
  }
  const Dataset train = read_classes(*train_folder, options);
  const std::optional<Path> test_folder = find_part(folders, test_names);
  if (!test_folder) return Splits{train, {}};
  const Dataset test = read_classes(*test_folder, options);
  const ClassNames& known = train.class_names();
  if (std::ranges::find_first_of(known, test.class_names()) == known.end()) {
    fail(op, "{} has none of the classes of {}; name the latter alone as the data",
         test_folder->string(), train_folder->string());
  }
  return with_common_classes(op, train, test);
}

}  // namespace tapegrad::data
