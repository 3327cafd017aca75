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
  static SingleProcess alone;
  return alone;
}

int launched_ranks() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* count = std::getenv(variable)) {
      return std::max(static_cast<int>(std::strtol(count, nullptr, 10)), 1);
    }
  }
  return 1;
}

}  // namespace tapegrad
