#include "common/datasets.hpp"

#include <tapegrad/data.hpp>
#include <tapegrad/tensor/log.hpp>

#include <zlib.h>

#include "common/bundled.hpp"
#include "common/images.hpp"
#include "common/output.hpp"
#include "download/download.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;

constexpr double test_fraction = 0.2;

data::Splits read_source(const std::string& source, const data::PictureOptions& pictures) {
  if (source == bundled_data) return bundled_digits();
  if (source == downloaded_data && !is_downloaded(mnist_files, mnist_folder())) {
    fail("--data", "MNIST is not in {} yet. Fetch it with `digits download`",
         mnist_folder().string());
  }
  return data::load(source == downloaded_data ? mnist_folder() : fs::path(source),
                    {.test_fraction = 0, .pictures = pictures});
}

template <class T>
uLong add_to_checksum(uLong checksum, const Tensor& values) {
  const std::vector<T> elements = values.to_vector<T>();
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(elements.data()),
                 elements.size() * sizeof(T));
}

// Every label and a spread of the images: enough to tell data sets apart, at no cost to speak of.
std::string fingerprint_of(const data::Dataset& samples) {
  std::vector<int64_t> spread;
  for (int64_t i = 0; i < samples.size(); i += 1 + samples.size() / 64) spread.push_back(i);
  const uLong labels = add_to_checksum<int64_t>(0, samples.targets());
  return fmt::format("{}-{:08x}", samples.size(),
                     add_to_checksum<float>(labels, samples.batch(spread).inputs));
}

}  // namespace

std::string absolute_source(const std::string& source) {
  if (source.empty()) fail("--data", "the path is empty");
  if ((source == bundled_data || source == downloaded_data) && !fs::exists(source)) return source;
  return fs::weakly_canonical(fs::absolute(source)).string();
}

Data load_as_given(const std::string& source, const std::string& prepare,
                   const Shape& picture_shape) {
  const auto to_input_or_blank = [&](const Tensor& picture) {
    return to_input(picture, prepare, picture_shape).value_or(zeros(picture_shape));
  };
  const data::Splits given = read_source(source, {.prepare = to_input_or_blank});
  return {.train = given.train, .test = given.test, .fingerprint = fingerprint_of(given.train)};
}

Data with_test_part(const Data& data) {
  if (!data.test.empty()) return data;
  const data::Splits parts = data::split(data.train, test_fraction, 0);
  return {parts.train, parts.test, true, data.fingerprint};
}

Data load_data(const std::string& source, const std::string& prepare) {
  return with_test_part(load_as_given(source, prepare, {1, 28, 28}));
}

std::string describe_source(const std::string& source) {
  if (source == bundled_data) return "the bundled sample of MNIST (choose other data with --data)";
  return printable(source == downloaded_data ? mnist_folder().string() : source);
}

void announce(const std::string& source, const Data& data) {
  log_info(fmt::format("data:   {}", describe_source(source)));
  log_info(fmt::format("        {} training and {} test images in {} classes", data.train.size(),
                       data.test.size(), data.train.class_names().size()));
  if (data.test_held_out) {
    log_info(fmt::format("        it has no test part, so {:.0f}% of each class is held out",
                         100 * test_fraction));
  }
}

}  // namespace digits
