#include "program.hpp"

#include <tapegrad/tensor/files.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "common/output.hpp"

namespace digits::testing {

std::vector<Json> Outcome::objects() const {
  std::vector<Json> parsed;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) parsed.push_back(Json::parse(line));
  return parsed;
}

void Outcome::check_refused(const std::string& cause) const {
  INFO(err);
  CHECK(status > 0);
  const size_t start = err.find("error: ");
  REQUIRE(start != std::string::npos);
  CHECK(err.find('\n', start) == err.size() - 1);
  CHECK_THAT(err.substr(start), mentions(cause));
}

pid_t Workplace::start(const std::string& arguments, const std::string& before) const {
  std::string command = fmt::format(
      "cd {} && unset XDG_CACHE_HOME && export HOME=\"$PWD\" no_proxy='*' && {} && "
      "exec {} >.out 2>.err {}",
      shell_word(path().string()), before, shell_word(DIGITS_PROGRAM), arguments);
  std::string shell = "/bin/sh", option = "-c";
  const std::array<char*, 4> words{shell.data(), option.data(), command.data(), nullptr};
  pid_t process = 0;
  REQUIRE(posix_spawn(&process, shell.c_str(), nullptr, nullptr, words.data(), environ) == 0);
  return process;
}

Outcome Workplace::wait_for(pid_t process) const {
  int status = 0;
  REQUIRE(waitpid(process, &status, 0) == process);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read(".out"), read(".err")};
}

Outcome Workplace::run(const std::string& arguments, const std::string& before) const {
  return wait_for(start(arguments, before));
}

Outcome Workplace::succeed(const std::string& arguments) const {
  Outcome outcome = run(arguments);
  INFO(arguments << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome;
}

Json Workplace::result_of(const std::string& arguments) const {
  const std::vector<Json> objects = succeed(arguments + " --json").objects();
  REQUIRE_FALSE(objects.empty());
  return objects.back();
}

std::string Workplace::read(const std::filesystem::path& file) const {
  return tapegrad::read_file(*this / file);
}

void Workplace::write(const std::filesystem::path& file, std::string_view contents) const {
  create_directories((*this / file).parent_path());
  tapegrad::write_file(*this / file, contents);
}

}  // namespace digits::testing
