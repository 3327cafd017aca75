#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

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
  explicit Storage(void* borrowed) : bytes_(static_cast<std::byte*>(borrowed)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  /// Throws inside an UnchangedSince whose condition these bytes break.
  const std::byte* read() const {
    if (written_at() != 0) check_unchanged();
    return bytes_;
  }
  std::byte* write();
  /// Counts as a write to bytes that have always been there.
  void replace_another() {
    made_at_ = 0;
    write();
  }
  uint64_t written_at() const { return written_at_.load(std::memory_order_relaxed); }

 private:
  void check_unchanged() const;

  std::byte* bytes_;
  size_t owned_size_ = 0;
  uint64_t made_at_ = write_clock();
  std::atomic<uint64_t> written_at_ = 0;
  alignas(8) std::byte single_element_[8]{};  // spares scalars an allocation
};

/// While it lives, this thread may not read storage that existed at `time` and was written later.
/// A tape holds one around each gradient rule, so the rule is checked whatever it has captured.
class UnchangedSince {
 public:
  UnchangedSince(uint64_t time, std::string_view op);
  UnchangedSince(const UnchangedSince&) = delete;
  UnchangedSince& operator=(const UnchangedSince&) = delete;
  ~UnchangedSince();

 private:
  friend class Storage;
  uint64_t time_;
  std::string_view op_;
  const UnchangedSince* outer_;
};

}  // namespace tapegrad::detail
