#include <tapegrad/tensor/error.hpp>
#include <tapegrad/train/ranks.hpp>

#include <algorithm>
#include <cstdlib>

namespace tapegrad {
namespace {

struct SingleProcess final : Ranks {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float> /*values*/) override {}
  void sum(std::span<double> /*values*/) override {}
  void broadcast(std::span<std::byte> /*bytes*/) override {}
};

std::string_view line_at(std::string_view text, size_t position) {
  const size_t start = text.substr(0, position).rfind('\n') + 1;
  return text.substr(start, text.find('\n', position) - start);
}

// The value of the first of these environment variables that is set, or null.
const char* first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return value;
  }
  return nullptr;
}

}  // namespace

bool Ranks::any(bool condition) {
  double votes = condition ? 1 : 0;
  sum(std::span(&votes, 1));
  return votes > 0;
}

std::string Ranks::from_first(std::string text) {
  uint64_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

void Ranks::require_same(std::string_view op, const std::string& description) {
  const std::string first = from_first(description);
  if (!any(description != first)) return;
  if (description == first) fail(op, "another rank differs from rank 0");
  const auto at = std::ranges::mismatch(description, first).in1 - description.begin();
  fail(op, "rank {} has \"{}\" where rank 0 has \"{}\"", rank(), line_at(description, at),
       line_at(first, at));
}

Ranks& single_process() {
  static SingleProcess& alone = *new SingleProcess;  // it is still needed while the program exits
  return alone;
}

int launched_ranks() {
  const char* count = first_variable({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
  // PMIx tells a task only its rank. Slurm's count alone would not do: a batch script has it too,
  // as do tasks that srun starts with no MPI between them.
  if (count == nullptr && first_variable({"PMIX_RANK", "PMI_RANK"}) != nullptr)
    count = first_variable({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
  return count == nullptr ? 1 : std::max(static_cast<int>(std::strtol(count, nullptr, 10)), 1);
}

}  // namespace tapegrad
