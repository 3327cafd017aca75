// A program that knows nothing of tapegrad, and loads a plugin that holds it.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

const char* plugin_path = nullptr;

void call_in_plugin(const char* name) {
  void* plugin = dlopen(plugin_path, RTLD_NOW);
  void* function = plugin != nullptr ? dlsym(plugin, name) : nullptr;
  if (function == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::abort();
  }
  std::thread(reinterpret_cast<void (*)()>(function)).join();
  dlclose(plugin);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  plugin_path = argv[1];
  // This runs after the destructors of the plugin, and of the libraries that it brought along.
  std::atexit([] { call_in_plugin("run_all_ops"); });
  for (int round = 0; round < 200; ++round) call_in_plugin("run_linear_layer");
  // A worker that is still in unmapped code crashes only now and then, so check the cure too.
  return dlopen(plugin_path, RTLD_NOW | RTLD_NOLOAD) != nullptr ? 0 : 1;
}
