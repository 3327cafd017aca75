#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;

TEST_CASE("parallel_for covers each item once, from many callers at a time") {
  constexpr int callers = 4, rounds = 300;
  std::vector<std::vector<int>> visits(callers, std::vector<int>(101));
  std::vector<std::thread> threads;
  threads.reserve(callers);
  for (std::vector<int>& counts : visits) {
    threads.emplace_back([&counts] {
      for (int round = 0; round < rounds; ++round) {
        // Some pauses outlast the workers' patience, so that they leave and are called back.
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
  for (const std::vector<int>& counts : visits) CHECK(counts == std::vector<int>(101, rounds));
}

TEST_CASE("parallel_for passes on what any part throws") {
  const auto throw_at_end = [](int64_t /*begin*/, int64_t end) {
    if (end == 100) fail("body", "the last part");
  };
  CHECK_THROWS_WITH(parallel_for(100, 1, throw_at_end), "body: the last part");
  CHECK_NOTHROW(parallel_for(99, 1, throw_at_end));
  CHECK_THROWS_WITH(set_num_threads(0), mentions("at least 1"));
}
