// A contender. compare.py sends it one command a line, and it answers each with one line:
//   threads N      uses N threads
//   ops            lists the ops that it can time
//   load JOB...    prepares a job, and gives the values of its first runs
//   time SECONDS   runs the job for that long, and gives microseconds a run

#include <chrono>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>

#include "job.hpp"
#include "pretend_cores.hpp"

namespace {

using namespace bench;

#ifdef PRETEND_CORES
using Clock = PretendClock;
#else
using Clock = std::chrono::steady_clock;
#endif

Job make_job(const Words& words, const std::filesystem::path& folder) {
  if (words.at(0) == "train") return training_job(words.at(1), folder / words.at(1));
  if (words.at(0) != "op") return other_job(words);
  return op_job(words.at(1), words.at(2), std::stoull(words.at(3)), words.at(4) == "backward");
}

double microseconds_per_run(const Job& job, double seconds) {
  const auto start = Clock::now();
  int64_t runs = 0;
  std::chrono::duration<double> elapsed{};
  while (elapsed.count() < seconds) {
    for (int64_t more = runs / 8 + 1; more > 0; --more, ++runs) job.run();
    elapsed = Clock::now() - start;
  }
  return elapsed.count() * 1e6 / static_cast<double>(runs);
}

}  // namespace

int main(int argc, char** argv) {
  const std::filesystem::path folder = argc > 1 ? argv[1] : ".";
  std::cout << std::setprecision(9);
  Job job;
  for (std::string line, command; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream stream(line);
    stream >> command;
    const Words words(std::istream_iterator<std::string>(stream), {});
    if (command == "threads") use_threads(std::stoi(words.at(0)));
    if (command == "time") {
      // Lets the threads settle on their cores, and fills the caches that others have used.
      microseconds_per_run(job, std::stod(words.at(0)) / 2);
      std::cout << microseconds_per_run(job, std::stod(words.at(0)));
    }
    if (command == "ops") {
      for (const std::string& name : op_names()) std::cout << name << ' ';
    }
    if (command == "load") {
      job = {};
      job = make_job(words, folder);
      for (int run = 0; run < (words[0] == "train" ? 4 : 1); ++run) {
        job.run();
        std::cout << job.value() << ' ';
      }
    }
  }
}
