#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tapegrad::detail {

/// Counts the writes in place made so far, by all threads.
inline constinit std::atomic<uint64_t> write_count = 0;
inline uint64_t write_clock() { return write_count.load(std::memory_order_relaxed); }
/// Moves that clock on, and returns the new time.
inline uint64_t tick_write_clock() {
  return write_count.fetch_add(1, std::memory_order_relaxed) + 1;
}

/// The bytes behind a tensor and its views, and the time at which they were last written.
class Storage {
 public:
  explicit Storage(size_t bytes);
  /// Borrows memory that the caller keeps alive.
  Storage(void* borrowed, size_t bytes)
      : bytes_(static_cast<std::byte*>(borrowed)),
        size_(bytes),
        is_borrowed_(true),
        is_exposed_(true) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  const std::byte* read() const { return bytes_; }
  std::byte* write() {
    if (is_read_only_) throw_read_only();
    written_at_.store(tick_write_clock(), std::memory_order_relaxed);
    return bytes_;
  }
  /// Counts as a write to bytes that have always been there.
  void replace_another() {
    made_at_ = 0;
    written_at_.store(tick_write_clock(), std::memory_order_relaxed);
  }
  void forbid_writes() { is_read_only_ = true; }
  void expose() { is_exposed_.store(true, std::memory_order_relaxed); }

  /// In bytes.
  size_t size() const { return size_; }
  bool is_borrowed() const { return is_borrowed_; }
  /// Whether the user may hold a pointer, through which the bytes can change at any time.
  bool is_exposed() const { return is_exposed_.load(std::memory_order_relaxed); }
  uint64_t made_at() const { return made_at_; }
  uint64_t written_at() const { return written_at_.load(std::memory_order_relaxed); }

 private:
  [[noreturn]] static void throw_read_only();

  std::byte* bytes_;
  size_t size_ = 0;
  uint64_t made_at_ = write_clock();
  std::atomic<uint64_t> written_at_ = 0;
  alignas(8) std::byte single_element_[8]{};  // spares scalars an allocation
  bool is_borrowed_ = false;
  bool is_read_only_ = false;
  std::atomic<bool> is_exposed_ = false;
};

}  // namespace tapegrad::detail
