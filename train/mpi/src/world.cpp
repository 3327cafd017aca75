#include <tapegrad/mpi.hpp>
#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <mpi.h>
#include <sched.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

// MPI's own errors end the job with a message, which is its default.
namespace tapegrad::mpi {
namespace {

using namespace std::chrono_literals;

// MPI counts in an int, and takes scratch memory in proportion.
template <class T, class Exchange>
void in_pieces(std::span<T> values, const Exchange& exchange) {
  constexpr size_t longest = (size_t{16} << 20) / sizeof(T);
  for (size_t first = 0; first < values.size(); first += longest) {
    exchange(&values[first], static_cast<int>(std::min(longest, values.size() - first)));
  }
}

// A core that several ranks may run on counts for each in part.
int share_of_cores(MPI_Comm ranks) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  std::array<int, CPU_SETSIZE> users{};
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    users[core] = !known || CPU_ISSET(core, &allowed) ? 1 : 0;
  }
  const auto own = users;
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
  MPI_Comm_free(&machine);
  double share = 1e-6;  // so that three thirds make one
  for (int core = 0; core < CPU_SETSIZE; ++core) share += own[core] != 0 ? 1.0 / users[core] : 0;
  return std::max(static_cast<int>(share), 1);
}

class World final : public Ranks {
 public:
  World() {
    int started_by_program = 0, thread_support = 0;
    MPI_Initialized(&started_by_program);
    if (started_by_program == 0) {
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_support);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &training_);
    MPI_Comm_dup(MPI_COMM_WORLD, &leaving_);
    MPI_Comm_rank(training_, &rank_);
    MPI_Comm_size(training_, &size_);
    set_num_threads(std::min(get_num_threads(), share_of_cores(training_)));
    if (started_by_program == 0) {
      on_exit([](int status, void* world) { static_cast<World*>(world)->leave(status); }, this);
    }
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void sum(std::span<float> values) override { all_reduce(values, MPI_FLOAT); }
  void sum(std::span<double> values) override { all_reduce(values, MPI_DOUBLE); }
  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes,
              [&](void* first, int count) { MPI_Bcast(first, count, MPI_BYTE, 0, training_); });
  }
  void break_off() noexcept override { broken_off_ = true; }

 private:
  template <class T>
  void all_reduce(std::span<T> values, MPI_Datatype type) {
    in_pieces(values, [&](void* first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, first, count, type, MPI_SUM, training_);
    });
    broken_off_ = false;
  }

  // MPI_Finalize would wait for ever for ranks that are themselves waiting for this one. A rank
  // that failed exits without it unless the others follow, and mpirun then ends them.
  void leave(int status) {
    const bool failed = status != 0 || broken_off_;
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    MPI_Request all_leaving = MPI_REQUEST_NULL;
    MPI_Ibarrier(leaving_, &all_leaving);
    for (int done = 0; MPI_Test(&all_leaving, &done, MPI_STATUS_IGNORE), done == 0;) {
      if (failed && std::chrono::steady_clock::now() > deadline) {
        std::fprintf(stderr, "rank %d of %d failed, which ends the job\n", rank_, size_);
        std::fflush(nullptr);
        std::_Exit(status != 0 ? status : EXIT_FAILURE);
      }
      std::this_thread::sleep_for(1ms);
    }
    MPI_Finalize();
  }

  MPI_Comm training_ = MPI_COMM_NULL, leaving_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  bool broken_off_ = false;
};

}  // namespace

Ranks& world() {
  if (launched_ranks() == 1) return single_process();
  static World& all = *new World;  // it is still needed while the program exits
  if (all.size() != launched_ranks()) {
    fail("mpi",
         "{} ranks were started, but {} joined. Use the mpirun of the MPI that this program was "
         "built with, or an srun --mpi that it supports",
         launched_ranks(), all.size());
  }
  return all;
}

}  // namespace tapegrad::mpi
