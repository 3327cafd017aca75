#include <tapegrad/tensor/context.hpp>

#include <array>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("parallel_for covers each item once, from many callers at a time") {
  // With this many items the loop counts as long, so workers are always woken for it.
  constexpr int callers = 4, rounds = 300, items = 201;
  std::vector<std::vector<int>> visits(callers, std::vector<int>(items));
  std::vector<std::thread> threads;
  threads.reserve(callers);
  for (std::vector<int>& counts : visits) {
    threads.emplace_back([&counts] {
      for (int round = 0; round < rounds; ++round) {
        // Some pauses are longer than workers linger, so that they leave and are woken again.
        if (round % 10 == 0) std::this_thread::sleep_for(std::chrono::microseconds(round));
        parallel_for(std::ssize(counts), 1, [&](int64_t begin, int64_t end) {
          parallel_for(end - begin, 1, [&](int64_t first, int64_t last) {
            for (int64_t i = first; i < last; ++i) ++counts[begin + i];
          });
        });
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<int>& counts : visits) CHECK(counts == std::vector<int>(items, rounds));
}

TEST_CASE("parallel_for passes on what any part throws") {
  const auto throw_at_end = [](int64_t /*begin*/, int64_t end) {
    if (end == 100) fail("body", "the last part");
  };
  const ForcedSharing sharing;
  CHECK_THROWS_WITH(parallel_for(100, 1, throw_at_end), "body: the last part");
  CHECK_NOTHROW(parallel_for(99, 1, throw_at_end));
  CHECK_THROWS_WITH(set_num_threads(0), mentions("at least 1"));
}

TEST_CASE("workers run in the caller's scopes, and leave them when it does") {
  const ForcedSharing sharing;
  const auto check_parts = [] {
    std::array<detail::Context, 2> seen;
    parallel_for(2, 1, [&](int64_t begin, int64_t end) {
      std::fill(seen.begin() + begin, seen.begin() + end, detail::context);
    });
    for (const detail::Context& part : seen) {
      CHECK(part.settings == detail::context.settings);
      CHECK(part.no_grad_scopes == detail::context.no_grad_scopes);
    }
  };
  check_parts();
  {
    const detail::ScopedValue evaluating(detail::context.settings.evaluating, true);
    check_parts();
    const detail::ScopedValue no_grad(detail::context.no_grad_scopes, 1);
    check_parts();
  }
  check_parts();
}
