#include <tapegrad/data/load.hpp>
#include <tapegrad/data/picture.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "byte_stream.hpp"
#include "classes.hpp"
#include "folders.hpp"
#include "stack.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load_pictures";

Tensor read_input(const Path& file, const PictureOptions& options) {
  const Tensor picture = load_picture(file);
  if (options.prepare) return naming_file(file, [&] { return options.prepare(picture); });
  const Tensor sized =
      resize(options.colour ? picture : to_grey(picture), options.height, options.width);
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

}  // namespace

Dataset load_pictures(const Path& folder, const PictureOptions& options) {
  std::vector<Path> files;
  ClassLabels labels;
  for (const Path& class_folder : list_folder(op, folder).folders) {
    for (const Path& file : list_folder(op, class_folder).files) {
      if (!is_picture_file(file)) continue;
      files.push_back(file);
      labels.add(class_folder.filename().string());
    }
  }
  if (files.empty())
    fail(op, "{} has no folders of pictures; it needs one for each class", folder.string());
  return labels.with_inputs(read_inputs(files, options));
}

}  // namespace tapegrad::data
