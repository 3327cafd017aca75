// A contender. compare.py sends it one command a line, and it answers each with one line:
//   threads N      uses N threads
//   ops            lists the ops that it can time
//   load JOB...    prepares a job, and gives the values of its first runs
//   time SECONDS   runs the job for that long, and gives microseconds a run
//   pace SECONDS   runs it once a millisecond for that long, and gives the percentage of a core
//                  that was used, and the microseconds of the median run and the 99th percentile

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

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

void print_paced_runs(const Job& job, double seconds) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const auto now = std::chrono::steady_clock::now;
  std::vector<double> times(static_cast<size_t>(1000 * seconds));
  const std::clock_t used_before = std::clock();
  auto due = now();
  for (double& time : times) {
    std::this_thread::sleep_until(due += std::chrono::milliseconds(1));
    const auto start = now();
    job.run();
    time = Microseconds(now() - start).count();
  }
  const double used = static_cast<double>(std::clock() - used_before) / CLOCKS_PER_SEC;
  std::ranges::sort(times);
  std::cout << 100 * used / seconds << ' ' << times.at(times.size() / 2) << ' '
            << times.at(times.size() * 99 / 100);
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
    if (command == "pace") print_paced_runs(job, std::stod(words.at(0)));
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
