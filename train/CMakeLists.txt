tapegrad_library(train USES tapegrad::nn tapegrad::optim tapegrad::data
                 PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(MPI_CXX_FOUND)
  add_subdirectory(mpi)
endif()
