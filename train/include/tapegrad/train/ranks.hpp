#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tapegrad {

/// Processes that train one model together, such as `mpi::world()`. Each call that exchanges
/// values returns when all ranks have made it, so all must make the same calls in the same order.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// This process, from 0.
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Replaces each value by its sum over the ranks, with the same bits on all.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// Overwrites `bytes` with those of rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Notes that an exception took this rank out of an exchange that the others may be waiting in.
  virtual void break_off() noexcept {}

  /// Whether `condition` holds on some rank.
  bool any(bool condition);
  /// The `text` of rank 0.
  std::string from_first(std::string text);
  /// Throws from `op`, on every rank, unless all give the same `description`.
  void require_same(std::string_view op, const std::string& description);
};

/// This process alone.
Ranks& single_process();

/// How many copies of this program mpirun, or srun with --mpi, started as one job; else 1.
int launched_ranks();

}  // namespace tapegrad
