#include <tapegrad/tensor/lifetime.hpp>

#include <tapegrad/tensor/error.hpp>

#include <dlfcn.h>
#include <pthread.h>

#include <memory>
#include <new>
#include <system_error>

namespace tapegrad {
namespace {

struct Cleanup {
  void (*release)(void*);
  void* argument;
  Cleanup* next;
};

void run_cleanups(void* newest) {
  for (auto* next = static_cast<Cleanup*>(newest); next != nullptr;) {
    const std::unique_ptr<Cleanup> cleanup(next);
    next = cleanup->next;
    cleanup->release(cleanup->argument);
  }
}

pthread_key_t make_key() {
  pthread_key_t key{};
  if (const int code = pthread_key_create(&key, run_cleanups))
    fail("threads", "cannot keep data for each thread: {}", std::generic_category().message(code));
  return key;
}

// Workers and ending threads run our code at times that a host cannot know, so dlclose must not
// unmap a shared library that holds it. In an executable, this does nothing.
[[gnu::constructor]] void stay_loaded() {
  static constexpr char inside_library = 0;
  if (Dl_info library; dladdr(&inside_library, &library) != 0)
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  dlerror();  // leaves the host no error of ours to find
}

}  // namespace

void detail::at_thread_exit(void (*release)(void*), void* argument) {
  static const pthread_key_t key = make_key();
  auto* cleanup = new Cleanup{release, argument, static_cast<Cleanup*>(pthread_getspecific(key))};
  if (pthread_setspecific(key, cleanup) != 0) {
    delete cleanup;
    throw std::bad_alloc();
  }
}

}  // namespace tapegrad
