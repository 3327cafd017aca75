// What the program, its container and its launcher ask of the library.

#include <oneapi/tbb/global_control.h>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/train/ranks.hpp>

#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "cpu/simd/denormals.hpp"
#include "runtime/cpu_quota.hpp"
#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

using Texts = std::map<std::string, std::string>;

size_t threads_of_an_op() {
  std::vector<std::thread::id> runners(64);
  const ForcedSharing sharing;
  parallel_for(64, 1, [&](int64_t begin, int64_t end) {
    std::fill(runners.begin() + begin, runners.begin() + end, std::this_thread::get_id());
  });
  return std::set(runners.begin(), runners.end()).size();
}

double quota_of(const std::string& groups, const Texts& files) {
  const TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return cpu_quota(root.path());
}

int ranks_with(const Texts& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const int ranks = launched_ranks();
  for (const auto& variable : variables) unsetenv(variable.first.c_str());
  return ranks;
}

}  // namespace

TEST_CASE("a thread limits its own ops and no other thread's") {
  const int all = get_num_threads();
  CHECK(threads_of_an_op() >= std::min<size_t>(all, 2));
  {
    const ThreadLimit one(1);
    int elsewhere = 0;
    std::thread([&] { elsewhere = get_num_threads(); }).join();
    CHECK(elsewhere == all);
    const ThreadLimit no_higher(2);
    CHECK(get_num_threads() == 1);
    CHECK(threads_of_an_op() == 1);
  }
  CHECK_THROWS_WITH(ThreadLimit(0), mentions("at least 1"));
  CHECK(get_num_threads() == all);
}

TEST_CASE("the program's limit on oneTBB holds from the next op, and only while it lives") {
  const int all = get_num_threads();
  const size_t limit = GENERATE(1, 2);
  threads_of_an_op();
  {
    const tbb::global_control control(tbb::global_control::max_allowed_parallelism, limit);
    const size_t expected = std::min<size_t>(limit, all);
    CHECK(threads_of_an_op() == expected);
    CHECK(get_num_threads() == static_cast<int>(expected));
  }
  CHECK(threads_of_an_op() >= std::min<size_t>(all, 2));
}

TEST_CASE("workers compute in the caller's floating-point mode, as it changes") {
  const auto product = [](double a, double b) {
    const Tensor left = full({100'000}, a), right = full({100'000}, b);
    const auto multiply = [=] { return kernels::map(kernels::Binary::mul, left, right); };
    return [=] { return with_threads(64, multiply).to_vector<float>(); };
  };
  const auto all_are = [](const std::vector<float>& values, float wanted) {
    return values == std::vector<float>(values.size(), wanted);
  };
  const auto denormal = product(0x1p-100, 0x1p-40), inexact = product(1 + 0x1p-23, 1 + 0x1p-23);

  CHECK(all_are(denormal(), 0x1p-140F));
  std::vector<float> flushed;
  {
    const cpu::FlushDenormals flush;
    flushed = denormal();
  }
  CHECK(all_are(flushed, 0));
  CHECK(all_are(denormal(), 0x1p-140F));

  std::fesetround(FE_UPWARD);
  const std::vector<float> rounded_up = inexact();
  std::fesetround(FE_TONEAREST);
  CHECK(all_are(rounded_up, 1 + 0x3p-23F));
  CHECK(all_are(inexact(), 1 + 0x2p-23F));
}

TEST_CASE("the CPU quota is the least of the process's control groups") {
  CHECK(quota_of("0::/", {{"cpu.max", "150000 100000"}}) == 1.5);
  CHECK(quota_of("0::/", {{"cpu.max", "max 100000"}}) == HUGE_VAL);
  CHECK(quota_of("0::/pod/a:b", {{"pod/cpu.max", "200000 100000"},
                                 {"pod/a:b/cpu.max", "400000 100000"},
                                 {"other/cpu.max", "1000 100000"}}) == 2);
  CHECK(quota_of("0::/pod/a:b", {{"pod/a:b/cpu.max", "50000 100000"}}) == 0.5);

  const std::string version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/";
  CHECK(quota_of(version_1,
                 {{"cpu/cpu.cfs_quota_us", "150000"}, {"cpu/cpu.cfs_period_us", "50000"}}) == 3);
  CHECK(quota_of(version_1, {{"cpu/cpu.cfs_quota_us", "-1"},
                             {"cpu/cpu.cfs_period_us", "100000"},
                             {"cpu/other/cpu.cfs_quota_us", "1000"},
                             {"cpu/other/cpu.cfs_period_us", "100000"},
                             {"cpu/docker/1f/cpu.cfs_quota_us", "400000"},
                             {"cpu/docker/1f/cpu.cfs_period_us", "100000"}}) == 4);
  CHECK(quota_of("", {}) == HUGE_VAL);
}

TEST_CASE("tasks that a launcher joined are one job, and others are not") {
  CHECK(ranks_with({{"OMPI_COMM_WORLD_SIZE", "2"}, {"PMIX_RANK", "0"}, {"SLURM_NTASKS", "8"}}) ==
        2);
  CHECK(ranks_with({{"PMI_SIZE", "3"}, {"PMI_RANK", "1"}}) == 3);
  CHECK(ranks_with({{"PMIX_RANK", "0"}, {"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_NTASKS", "8"}}) ==
        4);
  CHECK(ranks_with({{"PMI_RANK", "2"}, {"SLURM_NTASKS", "8"}}) == 8);
  CHECK(ranks_with({{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_NTASKS", "4"}}) == 1);
}
