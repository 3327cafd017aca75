// Linked beside other folders' tests, this has them run again with each op cut up for 64 threads.

#include <oneapi/tbb/global_control.h>

#include "support/testing.hpp"

namespace {
const tbb::global_control more_than_cores(tbb::global_control::max_allowed_parallelism, 64);
}  // namespace

TEST_CASE("ops have 64 threads") { CHECK(tapegrad::get_num_threads() >= 64); }
