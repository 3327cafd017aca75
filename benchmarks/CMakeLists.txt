# The contenders written in C++. benchmarks/run builds them and sets TAPEGRAD_LIBTORCH.
set(op_sweep cpp/op_jobs.cpp cpp/array_ops.cpp cpp/elementwise_ops.cpp cpp/network_ops.cpp)
add_library(bench_jobs OBJECT cpp/file_jobs.cpp cpp/formula_jobs.cpp ${op_sweep} cpp/peak.cpp
            cpp/tapegrad_jobs.cpp)
target_include_directories(bench_jobs PRIVATE cpp)
target_compile_definitions(bench_jobs PRIVATE ${tapegrad_highway_targets})
target_link_libraries(bench_jobs PUBLIC tapegrad::tapegrad hwy::hwy TBB::tbb)
tapegrad_compile_options(bench_jobs)

add_executable(bench_tapegrad cpp/main.cpp)
add_executable(bench_pretend_cores cpp/main.cpp cpp/pretend_cores.cpp)
target_compile_definitions(bench_pretend_cores PRIVATE PRETEND_CORES)
target_include_directories(bench_pretend_cores PRIVATE ${PROJECT_SOURCE_DIR}/tensor/src)
foreach(program bench_tapegrad bench_pretend_cores)
  target_link_libraries(${program} PRIVATE bench_jobs)
  tapegrad_compile_options(${program})
endforeach()

add_executable(bench_chart cpp/chart.cpp)
target_link_libraries(bench_chart PRIVATE tapegrad::tapegrad)
tapegrad_compile_options(bench_chart)

add_executable(bench_tape_memory cpp/tape_memory.cpp)
target_link_libraries(bench_tape_memory PRIVATE tapegrad::tapegrad)
tapegrad_compile_options(bench_tape_memory)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(hide_avx512 MODULE cpp/hide_avx512.cpp)
  set_target_properties(hide_avx512 PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  tapegrad_compile_options(hide_avx512)
  add_dependencies(bench_tapegrad hide_avx512)
endif()

if(TARGET tapegrad::mpi)
  add_executable(bench_distributed cpp/distributed.cpp)
  target_link_libraries(bench_distributed PRIVATE tapegrad::tapegrad tapegrad::mpi)
  tapegrad_compile_options(bench_distributed)
endif()

if(TAPEGRAD_LIBTORCH)
  add_executable(bench_libtorch EXCLUDE_FROM_ALL cpp/main.cpp ${op_sweep} cpp/libtorch_jobs.cpp)
  target_compile_definitions(bench_libtorch PRIVATE WITH_LIBTORCH)
  target_include_directories(bench_libtorch SYSTEM PRIVATE ${TAPEGRAD_LIBTORCH}/include
                             ${TAPEGRAD_LIBTORCH}/include/torch/csrc/api/include)
  target_link_directories(bench_libtorch PRIVATE ${TAPEGRAD_LIBTORCH}/lib)
  target_link_libraries(bench_libtorch PRIVATE torch_cpu c10 dnnl)
endif()
