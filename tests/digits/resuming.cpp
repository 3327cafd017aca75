#include <tapegrad/tensor/files.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <thread>

#include "common/output.hpp"
#include "program.hpp"
#include "tables.hpp"

using namespace digits;
using namespace digits::testing;
namespace fs = std::filesystem;

namespace {

/// A program that prints into this waits until there is room, however slow the test is.
class FullPipe {
 public:
  explicit FullPipe(const std::filesystem::path& path) {
    REQUIRE(mkfifo(path.c_str(), S_IRUSR | S_IWUSR) == 0);
    descriptor_ = open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(descriptor_, page_.data(), page_.size()) > 0) continue;
  }
  ~FullPipe() { close(descriptor_); }
  void make_room() { CHECK(read(descriptor_, page_.data(), page_.size()) > 0); }

 private:
  int descriptor_ = -1;
  std::array<char, 1 << 16> page_{};
};

void await(const Workplace& here, const fs::path& file) {
  for (int wait = 0; wait < 30'000 && !here.has(file); ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Sends `signal` to a run in its first epoch, once it has written `checkpoint`.
Outcome stop(const Workplace& here, const std::string& arguments, const fs::path& checkpoint,
             int signal) {
  FullPipe pipe(here / "pipe");
  const pid_t process = here.start(arguments + " --json >pipe");
  await(here, checkpoint);
  kill(process, signal);
  pipe.make_room();
  Outcome outcome = here.wait_for(process);
  remove(here / "pipe");
  return outcome;
}

using Files = std::map<fs::path, std::string>;

Files files_in(const fs::path& folder) {
  Files files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().filename()] = tapegrad::read_file(entry.path());
  }
  return files;
}

const std::string on_stripes = quick + "--data data.csv --batch-size 8 ";

}  // namespace

TEST_CASE("an earlier run is replaced only on request, and only by a run that can start") {
  const Workplace here;
  here.succeed(quick + "--out run");
  here.write("run/notes.txt", "mine");
  const std::string model = here.read("run/model.safetensors");

  here.run(quick + "--out run").check_refused("--overwrite");
  here.run(quick + "--out run --overwrite --data missing").check_refused("missing");
  here.run("train --out run --resume --epochs 3").check_refused("--epochs: this run began with 2");
  here.succeed("train --out run --resume");
  here.succeed(quick + "--out run --resume");
  CHECK((here.read("run/model.safetensors") == model));

  here.succeed(quick + "--out run --overwrite --seed 1");
  CHECK((here.read("run/model.safetensors") != model));
  CHECK(here.read("run/notes.txt") == "mine");
}

TEST_CASE("a signal saves the run, which then resumes bit for bit") {
  const Workplace here;
  const std::string recipe = "train --hidden 16 --dropout 0.1 --epochs 2 ";
  FullPipe pipe(here / "pipe");
  const pid_t process = here.start(recipe + "--out run --json >pipe");
  await(here, "run/checkpoint.safetensors");
  const Outcome rival = Workplace().run("train --resume --out " + (here / "run").string());
  kill(process, SIGTERM);
  pipe.make_room();
  const Outcome stopped = here.wait_for(process);
  rival.check_refused("another process");
  CHECK(stopped.status == 130);
  CHECK_THAT(stopped.err, mentions("digits train --resume --out run"));
  CHECK_FALSE(here.has("run/model.safetensors"));

  here.succeed("train --resume --out run");
  here.succeed(recipe + "--out whole");
  CHECK(here.same_bytes("run/model.safetensors", "whole/model.safetensors"));
}

TEST_CASE("a run that finds the disk full resumes once there is room") {
  const Workplace here;
  here.run(quick + "--out run", "ulimit -f 20").check_refused("checkpoint.safetensors");
  CHECK_FALSE(here.has("run/checkpoint.safetensors"));
  here.succeed("train --resume --out run");
  here.succeed(quick + "--out whole");
  CHECK(here.same_bytes("run/model.safetensors", "whole/model.safetensors"));

  here.run("train --resume --out run", "ulimit -f 20").check_refused("model.safetensors");
  CHECK(here.same_bytes("run/model.safetensors", "whole/model.safetensors"));
}

TEST_CASE("a run does not resume once a single image has changed") {
  const Workplace here;
  const std::string table = stripes_csv(130, 2);
  here.write("data.csv", table);
  CHECK(stop(here, on_stripes + "--out run", "run/checkpoint.safetensors", SIGTERM).status == 130);
  // A fifth of these is held out, and must not change either.
  for (int image = 1; image < 130; image += 12) {
    std::string changed = table;
    const std::string row = stripe_rows(image, image + 1, 2);
    changed[table.find(row) + row.size() - 2] ^= 1;  // the last digit of the last pixel
    here.write("data.csv", changed);
    here.run("train --resume --out run").check_refused("data has changed");
  }
  here.write("data.csv", table);
  here.succeed("train --resume --out run");
}

TEST_CASE("a run that has ended is not trained again without its checkpoint") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  const Json trained = here.result_of(on_stripes + "--out run");
  remove(here / "run/checkpoint.safetensors");
  const Files before = files_in(here / "run");

  const std::vector<Json> lines = here.succeed(on_stripes + "--out run --resume --json").objects();
  REQUIRE(lines.size() == 1);
  CHECK(lines[0]["test_loss"] == trained["test_loss"]);
  here.write("data.csv", stripes_csv(60, 2));
  here.run("train --resume --out run").check_refused("data has changed");
  CHECK((files_in(here / "run") == before));
}

TEST_CASE("a run stays whole when the one that was to overwrite it fails") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  here.succeed(on_stripes + "--out run");
  const Files before = files_in(here / "run");

  here.run("train --out run --overwrite --hidden 16 --optimizer sgd --lr 1e30")
      .check_refused("learning rate");
  CHECK((files_in(here / "run") == before));
  CHECK_FALSE(here.has("run/overwrite.partial"));

  here.run(quick + "--out run --overwrite", "ulimit -f 20").check_refused("checkpoint");
  CHECK((files_in(here / "run") == before));
}

TEST_CASE("an overwrite that is stopped leaves the old run whole, and resumes") {
  const int signal = GENERATE(SIGTERM, SIGKILL);
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  const Json old = here.result_of(on_stripes + "--out runs/a");
  const Files before = files_in(here / "runs/a");

  stop(here, on_stripes + "--out runs/a --overwrite --seed 1",
       "runs/a/overwrite.partial/checkpoint.safetensors", signal);
  CHECK((files_in(here / "runs/a") == before));
  CHECK(here.result_of("eval")["test_loss"] == old["test_loss"]);
  here.run(quick + "--out runs/a --overwrite --data missing").check_refused("missing");

  CHECK(here.result_of("train --resume")["model"] == "runs/a/model.safetensors");
  here.succeed(on_stripes + "--out whole --seed 1");
  CHECK(here.same_bytes("runs/a/model.safetensors", "whole/model.safetensors"));
  CHECK(here.same_bytes("runs/a/recipe.json", "whole/recipe.json"));
  CHECK_FALSE(here.has("runs/a/overwrite.partial"));
}

TEST_CASE("a kill while an overwrite moves its files in leaves the new run") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  here.write("other.csv", stripes_csv(60, 3));
  here.succeed(on_stripes + "--out old");
  const Json trained = here.result_of(quick + "--data other.csv --out new");

  const std::array<fs::path, 5> in_order{"model.safetensors", "metrics.csv", "report.html",
                                         "checkpoint.safetensors", "recipe.json"};
  const fs::path run = here / "run", whole = run / "overwrite.whole";
  for (size_t moved = 0; moved <= in_order.size(); ++moved) {
    CAPTURE(moved);
    remove_all(run);
    copy(here / "old", run);
    copy(here / "new", whole);
    for (size_t i = 0; i < moved; ++i) rename(whole / in_order[i], run / in_order[i]);
    CHECK(here.result_of("eval --weights run")["test_loss"] == trained["test_loss"]);
    here.succeed("train --resume --out run");
    CHECK(here.same_bytes("run/model.safetensors", "new/model.safetensors"));
    CHECK_FALSE(exists(whole));
  }
}
