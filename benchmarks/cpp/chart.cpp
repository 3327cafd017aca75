// Draws the README's chart: bench_chart FILE WORKLOAD=RATIO...

#include <tapegrad/plot.hpp>

int main(int argc, char** argv) {
  using namespace tapegrad;
  std::vector<plot::BarGroup> groups(1);
  groups[0].unit = "×";
  for (int i = 2; i < argc; ++i) {
    const std::string bar = argv[i];
    const size_t equals = bar.find('=');
    groups[0].bars.push_back(
        {bar.substr(0, equals), std::stod(bar.substr(equals + 1)), plot::Color{0x2563eb}});
  }
  groups[0].bars.push_back({"fastest peer", 1, plot::Color{0x9ca3af}});
  plot::bar_chart(groups, {.title = "tapegrad's speed, as a multiple of the fastest peer's",
                           .subtitle = "LibTorch, PyTorch and JAX, on the same work and cores",
                           .width = 560})
      .save(argv[1]);
}
