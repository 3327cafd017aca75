// Runs ops at every time at which a program can, from before main to its last destructor.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <thread>

#include "ops.hpp"

namespace {

bool runs_at_exit = false;

// It is made before anything of the library's, and so destroyed after it.
struct OpsWhenDestroyed {
  ~OpsWhenDestroyed() {
    if (runs_at_exit) run_all_ops();
  }
};
const OpsWhenDestroyed global;

// glibc passes a constructor function the arguments of main.
[[gnu::constructor(101)]] void before_main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "start") run_all_ops();
}

void run_in_every_destructor() {
  thread_local const OpsWhenDestroyed local;
  run_all_ops();
  pthread_key_t key{};
  pthread_key_create(&key, [](void* /*value*/) { run_all_ops(); });
  pthread_setspecific(key, &local);
}

bool runs_in_forked_child() {
  run_all_ops();
  const pid_t child = fork();
  if (child == 0) {
    run_all_ops();
    _exit(0);
  }
  run_all_ops();
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view test = argc == 2 ? argv[1] : "";
  if (test == "start") return 0;
  if (test == "fork") return runs_in_forked_child() ? 0 : 1;
  if (test == "tape") {
    differentiate_on_static_tapes();
    return 0;
  }
  runs_at_exit = true;
  if (test == "only_at_exit") return 0;
  std::atexit(run_all_ops);
  std::thread(run_in_every_destructor).join();
  run_in_every_destructor();
  return test == "exit" ? 0 : 1;
}
