#include "train/ranks.hpp"

#include <tapegrad/mpi.hpp>
#include <tapegrad/tensor/error.hpp>

namespace digits {

tapegrad::Ranks& join_ranks() {
#ifdef DIGITS_WITH_MPI
  return tapegrad::mpi::world();
#else
  if (tapegrad::launched_ranks() > 1) {
    tapegrad::fail("mpirun",
                   "this digits was built without MPI. Install libopenmpi-dev and build it again");
  }
  return tapegrad::single_process();
#endif
}

}  // namespace digits
