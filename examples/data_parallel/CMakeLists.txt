if(TARGET tapegrad::mpi)
  tapegrad_program(data_parallel . tapegrad::tapegrad tapegrad::mpi)
endif()
