tapegrad_library(mpi USES tapegrad::train PRIVATE MPI::MPI_CXX)
