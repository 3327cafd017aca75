#include "runtime/sharing_trials.hpp"

#include "support/testing.hpp"

using namespace std::chrono_literals;
using tapegrad::SharingTrials;

namespace {

using Duration = SharingTrials::Clock::duration;

// Ops on a made-up clock.
struct Stream {
  // As a pool of `parts` threads would run it.
  void run(Duration shared, Duration alone, int parts = 2) {
    const auto start = now;
    if (!trials.shares_next([this] { return now; })) {
      now += alone / parts;
      if (trials.allows_rest(start, now, parts)) {
        now = start + alone;
        return;
      }
    }
    now += shared;
  }

  // How long `count` ops take, as a multiple of the quicker way's time.
  double slowdown(int count, Duration shared, Duration alone, int parts = 2) {
    const auto start = now;
    for (int op = 0; op < count; ++op) run(shared, alone, parts);
    return std::chrono::duration<double>(now - start) / (count * std::min(shared, alone));
  }

  SharingTrials trials;
  SharingTrials::Clock::time_point now{1h};
};

}  // namespace

TEST_CASE("short ops go whichever way is quicker, as the work changes") {
  Stream stream;
  for (const Duration quicker : {2us, 30us, 5us}) {
    CAPTURE(quicker.count());
    CHECK(stream.slowdown(200'000, quicker, quicker * 19 / 10) < 1.03);
    CHECK(stream.slowdown(200'000, quicker * 3 / 2, quicker * 11 / 10) < 1.03);
    CHECK(stream.slowdown(200'000, quicker / 2, quicker * 2) < 1.04);
  }
}

TEST_CASE("pauses in the work do not end the sharing of its ops") {
  Stream stream;
  double total = 0;
  for (int burst = 0; burst < 300; ++burst) {
    stream.now += 20ms;
    total += stream.slowdown(200 + burst, 40us, 75us);
  }
  CHECK(total / 300 < 1.02);
}

TEST_CASE("a trial costs little where sharing is many times quicker") {
  CHECK(Stream().slowdown(200'000, 20us, 1000us, 64) < 1.01);
  CHECK(Stream().slowdown(200'000, 5us, 100us, 64) < 1.01);
}

TEST_CASE("long ops are always shared, even after short ones were not") {
  Stream stream;
  stream.slowdown(50'000, 4us, 2us);
  CHECK(stream.slowdown(5000, 10ms, 20ms) < 1.001);
}

TEST_CASE("a long op among many short ones that are quicker alone is shared") {
  const int short_ops = GENERATE(30, 300, 3000);
  const int parts = GENERATE(2, 16);
  const Duration long_op = GENERATE(1ms, 40ms);
  CAPTURE(short_ops, parts, long_op.count());
  constexpr int steps = 300;
  Stream stream;
  const auto start = stream.now;
  for (int step = 0; step < steps; ++step) {
    for (int op = 0; op < short_ops; ++op) stream.run(4us, 3us, parts);
    stream.run(long_op / parts, long_op, parts);
  }
  const Duration always_sharing = steps * (short_ops * 4us + long_op / parts);
  CHECK(std::chrono::duration<double>(stream.now - start) / always_sharing < 1.03);
}
