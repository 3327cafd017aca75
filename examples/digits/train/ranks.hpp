#pragma once

#include <tapegrad/train/ranks.hpp>

namespace digits {

/// The processes that mpirun started, or this one alone. Throws under mpirun if this program was
/// built without MPI.
tapegrad::Ranks& join_ranks();

}  // namespace digits
