// One rank of distributed.py.   usage: bench_distributed SECONDS WORKLOAD SAMPLES_A_RANK ...
// Rank 0 prints the microseconds of a training step, for each workload.

#include <tapegrad/mpi.hpp>
#include <tapegrad/tapegrad.hpp>

#include <chrono>
#include <iostream>

#include "job.hpp"

namespace {

using namespace tapegrad;

constexpr int64_t batches = 8;

nn::Sequential make_mlp(const std::vector<int64_t>& widths) {
  nn::Sequential model;
  for (size_t i = 1; i < widths.size(); ++i) {
    model.add(nn::Linear{widths[i - 1], widths[i]});
    if (i + 1 < widths.size()) model.add(nn::ReLU{});
  }
  return model;
}

double microseconds_per_step(const std::string& workload, int64_t samples_a_rank, double seconds) {
  Ranks& ranks = mpi::world();
  const int64_t batch_size = samples_a_rank * ranks.size(), samples = batches * batch_size;
  data::DataLoader loader({rand({samples, 784}), randint(10, {samples})},
                          {.batch_size = batch_size});
  nn::Sequential model = make_mlp(bench::mlp_widths(workload));
  optim::Adam adam(model.parameters());
  DataParallel parallel(ranks, model);
  const auto run_epoch = [&] {
    for (const auto& batch : parallel.shards(loader)) {
      Tape tape;
      adam.step(parallel.gradients(tape, cross_entropy(model(batch.inputs), batch.targets)));
    }
  };

  run_epoch();
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  double steps = 0;
  for (; ranks.any(elapsed.count() < seconds); steps += batches) {
    run_epoch();
    elapsed = std::chrono::steady_clock::now() - start;
  }
  return elapsed.count() * 1e6 / steps;
}

}  // namespace

int main(int argc, char** argv) {
  set_num_threads(1);
  for (int i = 2; i + 1 < argc; i += 2) {
    const double time = microseconds_per_step(argv[i], std::stoll(argv[i + 1]), std::stod(argv[1]));
    if (mpi::world().rank() == 0) std::cout << time << '\n';
  }
}
