#include <tapegrad/tensor/log.hpp>
#include <tapegrad/train/progress.hpp>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace tapegrad {
namespace {

constexpr std::chrono::milliseconds terminal_interval{100};
constexpr std::chrono::milliseconds log_interval{30'000};
constexpr int shortest_bar = 5, longest_bar = 30;
constexpr int room_for_ctrl_c = 3;  // a terminal echoes it as ^C

bool stderr_can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// A line that wrapped could not be redrawn, so the bar gives way first and then the text.
std::string line_within(int width, std::string_view label, double fraction,
                        std::string_view details) {
  const auto text_width = static_cast<int>(label.size() + details.size()) + 3;
  const int cells = std::min(width - text_width, longest_bar);
  if (cells < shortest_bar) return fmt::format("{} {}", label, details).substr(0, width);
  std::string bar;
  for (int cell = 0; cell < cells; ++cell) bar += cell + 0.5 < fraction * cells ? "█" : "░";
  return fmt::format("{} {}  {}", label, bar, details);
}

void redraw(const std::string& line) { std::fprintf(stderr, "\r%s\x1b[K", line.c_str()); }

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(stderr_can_redraw()) { wait_from_now(); }

void ProgressBar::show(std::string_view label, double fraction, std::string_view details) {
  if (on_terminal_) {
    redraw(line_within(std::max(terminal_width() - room_for_ctrl_c, 0), label, fraction, details));
    drawn_ = true;
  } else {
    log_info(fmt::format("{}  {:.0f}%  {}", label, 100 * fraction, details));
  }
  wait_from_now();
}

void ProgressBar::clear() {
  if (drawn_) {
    redraw("");
    next_ = {};  // back at once, so that it does not blink
  }
  drawn_ = false;
  if (!on_terminal_) wait_from_now();
}

void ProgressBar::wait_from_now() {
  next_ = Clock::now() + (on_terminal_ ? terminal_interval : log_interval);
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace tapegrad
