#pragma once

namespace tapegrad {

/// While one lives, SIGINT and SIGTERM are noted instead of taking effect, unless they are ignored
/// or come again a second later.
class SignalWatch {
 public:
  /// If `pass_on`, a signal that was noted takes effect when the last watch ends.
  explicit SignalWatch(bool pass_on);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  static bool noted();

 private:
  bool pass_on_;
};

}  // namespace tapegrad
