#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// Work to time, and a number from its latest run that all contenders must agree on.
struct Job {
  std::function<void()> run;
  std::function<double()> value;
};

/// The words that name a job, such as {"train", "small"}.
using Words = std::vector<std::string>;

// Each contender defines these three.
void use_threads(int count);
Job training_job(const std::string& workload, const std::filesystem::path& folder);
Job other_job(const Words& words);

/// "read" or "write" a file, in the format that its name says.
Job file_job(const std::string& action, const std::filesystem::path& path);
/// "formula NAME ROWS COLUMNS forward|backward fused|unfused|reference".
Job formula_job(const Words& words);
/// `count` multiply-adds at the processor's peak.
Job peak_job(int64_t count);

std::vector<std::string> op_names();
Job op_job(const std::string& name, const std::string& size, uint64_t seed, bool backward);

template <class T>
std::vector<T> read_array(const std::filesystem::path& path) {
  std::vector<T> values(std::filesystem::file_size(path) / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(T)));
  return values;
}

/// The layer widths of a workload that is an MLP, or none.
inline std::vector<int64_t> mlp_widths(const std::string& workload) {
  if (workload == "online" || workload == "small" || workload == "inference") return {784, 128, 10};
  if (workload == "medium") return {784, 512, 256, 10};
  if (workload == "wide") return {784, 2048, 2048, 10};
  if (workload != "deep") return {};
  std::vector<int64_t> widths(18, 32);
  widths.front() = 784;
  widths.back() = 10;
  return widths;
}

inline constexpr int64_t vocabulary = 96, sequence_length = 64;

/// What compare.py wrote for a workload: weights end to end, and as many batches as fit.
struct WorkloadFiles {
  explicit WorkloadFiles(const std::filesystem::path& folder)
      : weights(read_array<float>(folder / "weights")),
        images(read_array<float>(folder / "images")),
        tokens(read_array<int64_t>(folder / "tokens")),
        labels(read_array<int64_t>(folder / "labels")),
        batch_size(read_array<int64_t>(folder / "batch_size").at(0)) {}

  std::vector<float> weights, images;
  std::vector<int64_t> tokens, labels;
  int64_t batch_size;
};

}  // namespace bench
