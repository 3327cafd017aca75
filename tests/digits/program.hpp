#pragma once

#include <sys/types.h>

#include <nlohmann/json.hpp>

#include "support/testing.hpp"

namespace digits::testing {

struct Outcome {
  int status = 0;  ///< the exit status, or minus the signal that ended the program
  std::string out, err;

  /// Each line of stdout, which must be JSON.
  std::vector<nlohmann::json> objects() const;
  /// Checks for a failure with a single error line, which mentions `cause`.
  void check_refused(const std::string& cause) const;
};

/// An empty working folder, which is also the home folder, to run the real program in.
class Workplace : public tapegrad::testing::TemporaryFolder {
 public:
  /// `arguments` are words of a shell command, and `before` is one that runs first.
  Outcome run(const std::string& arguments, const std::string& before = "true") const;
  /// The same, for a command that has to succeed.
  Outcome succeed(const std::string& arguments) const;
  /// The last JSON object that such a command prints.
  nlohmann::json result_of(const std::string& arguments) const;

  pid_t start(const std::string& arguments, const std::string& before = "true") const;
  Outcome wait_for(pid_t process) const;

  std::string read(const std::filesystem::path& file) const;
  void write(const std::filesystem::path& file, std::string_view contents) const;
  bool has(const std::filesystem::path& file) const { return exists(*this / file); }
  bool same_bytes(const std::filesystem::path& a, const std::filesystem::path& b) const {
    return read(a) == read(b);
  }
};

}  // namespace digits::testing
