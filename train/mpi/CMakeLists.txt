tapegrad_library(mpi USES tapegrad::tapegrad PRIVATE MPI::MPI_CXX)
