// A training loop on several processes.   usage: mpirun -n 2 data_parallel [FOLDER OF IDX FILES]
#include <tapegrad/mpi.hpp>
#include <tapegrad/tapegrad.hpp>

#include <cstdio>

using namespace tapegrad;

int main(int argc, char** argv) try {
  auto mnist = data::load_mnist(argc > 1 ? argv[1] : "mnist/");
  data::DataLoader loader(mnist.train, {.batch_size = 64, .shuffle = true});
  nn::Sequential net{nn::Flatten{}, nn::Linear{784, 128}, nn::ReLU{}, nn::Linear{128, 10}};
  optim::Adam adam(net.parameters(), {.lr = 1e-3});

  DataParallel parallel(mpi::world(), net);
  for (const auto& batch : parallel.shards(loader)) {
    Tape tape;
    Tensor loss = cross_entropy(net(batch.inputs), batch.targets);
    adam.step(parallel.gradients(tape, loss));
  }

  if (mpi::world().rank() == 0) {
    const Scores test = evaluate(net, cross_entropy, mnist.test, {{metrics::accuracy()}});
    std::printf("test accuracy %.2f%%\n", 100 * test["accuracy"]);
  }
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
