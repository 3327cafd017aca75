#include "support/testing.hpp"

#include <hwy/targets.h>

#include <cmath>
#include <cstdlib>

#include "runtime/thread_pool.hpp"

namespace tapegrad::testing {
namespace {

// Runs `undo` on leaving the scope, also when a REQUIRE fails.
struct AtExit {
  ~AtExit() { undo(); }
  std::function<void()> undo;
};

void use_instruction_set(int64_t target) {
  hwy::SetSupportedTargetsForTest(target);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

}  // namespace

void check_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  REQUIRE(to_string(actual.shape()) == to_string(expected.shape()));
  const std::vector<double> actuals = actual.to_vector<double>();
  const std::vector<double> expecteds = expected.to_vector<double>();
  for (size_t i = 0; i < actuals.size(); ++i) {
    const double got = actuals[i], wanted = expecteds[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted)))
      continue;
    FAIL_CHECK(fmt::format("element {} of {} is {}, not {}", i, actual.shape(), got, wanted));
    return;
  }
}

void check_equal(const Tensor& actual, const Tensor& expected) {
  CHECK(actual.dtype() == expected.dtype());
  check_close(actual, expected, 0);
}

void for_each_instruction_set(const std::function<void()>& body) {
  const AtExit restore{[] { use_instruction_set(0); }};
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO("instruction set " << hwy::TargetName(target));
    use_instruction_set(target);
    body();
  }
}

ForcedSharing::ForcedSharing() : was_forced_(ThreadPool::of_this_thread().force_sharing(true)) {}
ForcedSharing::~ForcedSharing() { ThreadPool::of_this_thread().force_sharing(was_forced_); }

Tensor with_threads(int threads, const std::function<Tensor()>& compute) {
  const AtExit restore{[before = get_num_threads()] { set_num_threads(before); }};
  set_num_threads(threads);
  const ForcedSharing sharing;
  return compute();
}

std::filesystem::path test_file(const std::filesystem::path& relative) {
  return TESTS_FOLDER / relative;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "tapegrad-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace tapegrad::testing
