set(mpirun ${CMAKE_CURRENT_SOURCE_DIR}/mpirun.sh)

function(add_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPECT" "")
  add_test(NAME "mpi: ${name}" COMMAND ${arg_UNPARSED_ARGUMENTS})
  # A rank that has to wait for a core makes all wait.
  set_tests_properties("mpi: ${name}" PROPERTIES RUN_SERIAL ON TIMEOUT 240)
  if(arg_EXPECT)
    set_tests_properties("mpi: ${name}" PROPERTIES PASS_REGULAR_EXPRESSION ${arg_EXPECT})
  endif()
endfunction()

tapegrad_program(test_mpi . test_support tapegrad::mpi)
foreach(ranks IN ITEMS 2 3 4)
  add_mpi_test("${ranks} ranks follow one process" ${mpirun} -n ${ranks} $<TARGET_FILE:test_mpi>)
endforeach()
add_mpi_test("a rank that throws ends the job" ${mpirun} -n 2 $<TARGET_FILE:test_mpi> [throws]
             EXPECT "rank 1 of 2 failed")
# As under srun --mpi=pmix, where only Slurm's variables tell how many tasks there are.
add_mpi_test("tasks that srun starts are one job" ${mpirun} -n 2
             env -u OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS=2 $<TARGET_FILE:test_mpi> [throws]
             EXPECT "rank 1 of 2 failed")

if(TARGET digits)
  add_mpi_test("digits trains, stops and resumes"
               ${CMAKE_CURRENT_SOURCE_DIR}/digits_on_ranks.sh $<TARGET_FILE:digits>)
  add_mpi_test("the example learns the bundled digits" ${mpirun} -n 2 $<TARGET_FILE:data_parallel>
               ${PROJECT_SOURCE_DIR}/examples/digits/sample EXPECT "test accuracy [89][0-9]\\.")
endif()
