# The contenders written in C++. benchmarks/run builds them and sets TAPEGRAD_LIBTORCH.
set(shared cpp/main.cpp cpp/op_jobs.cpp)

add_executable(bench_tapegrad ${shared} cpp/tapegrad_jobs.cpp)
target_link_libraries(bench_tapegrad PRIVATE tapegrad::tapegrad hwy::hwy)
tapegrad_compile_options(bench_tapegrad)

add_executable(bench_chart cpp/chart.cpp)
target_link_libraries(bench_chart PRIVATE tapegrad::tapegrad)
tapegrad_compile_options(bench_chart)

if(TARGET tapegrad::mpi)
  add_executable(bench_distributed cpp/distributed.cpp)
  target_link_libraries(bench_distributed PRIVATE tapegrad::tapegrad tapegrad::mpi)
  tapegrad_compile_options(bench_distributed)
endif()

if(TAPEGRAD_LIBTORCH)
  add_executable(bench_libtorch EXCLUDE_FROM_ALL ${shared} cpp/libtorch_jobs.cpp)
  target_compile_definitions(bench_libtorch PRIVATE WITH_LIBTORCH)
  target_include_directories(bench_libtorch SYSTEM PRIVATE ${TAPEGRAD_LIBTORCH}/include
                             ${TAPEGRAD_LIBTORCH}/include/torch/csrc/api/include)
  target_link_directories(bench_libtorch PRIVATE ${TAPEGRAD_LIBTORCH}/lib)
  target_link_libraries(bench_libtorch PRIVATE torch_cpu c10 dnnl)
endif()
