#pragma once

#include <tapegrad/train/ranks.hpp>

// Link the CMake target tapegrad::mpi, which exists where MPI is installed.
namespace tapegrad::mpi {

/// The processes that mpirun or srun started as one job, or this one alone, with MPI untouched.
/// The first call starts MPI and limits this rank's threads to its share of the machine's cores.
/// MPI ends with the program; a rank that exits with an error ends the others too.
Ranks& world();

}  // namespace tapegrad::mpi
