// tapegrad's readers and writers, beside peers/python_files.py.

#include "job.hpp"
#include "library.hpp"

namespace bench {
namespace {

using namespace tapegrad;
namespace fs = std::filesystem;

Tensor read(const fs::path& path) {
  const fs::path format = path.extension();
  if (format == ".idx" || format == ".gz") return data::load_idx(path);
  if (format == ".csv") return data::load_csv(path).all().inputs;
  if (format == ".npy") return load_npy(path);
  if (format == ".safetensors") return load_safetensors(path).tensors.at(0).tensor;
  return data::load_picture(path);
}

void write(const Tensor& x, const fs::path& path) {
  if (path.extension() == ".npy") return save_npy(x, path);
  if (path.extension() == ".png") return data::save_png(x, path);
  save_safetensors({{{"x", x}}}, path);
}

}  // namespace

Job file_job(const std::string& action, const fs::path& path) {
  const auto latest = std::make_shared<Tensor>(read(path));
  if (action == "read")
    return {[=] { *latest = read(path); }, [=] { return mean_magnitude(*latest); }};
  const fs::path copy = path.parent_path() / ("copy" + path.extension().string());
  return {[=] { write(*latest, copy); }, [=] { return mean_magnitude(read(copy)); }};
}

}  // namespace bench
