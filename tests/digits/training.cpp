#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/recipe.hpp"
#include "program.hpp"

using namespace digits;
using namespace digits::testing;

namespace {

const std::string quick = "train --hidden 16 --epochs 2 --lr 0.01 --augment none ";

/// 6 by 6 images, each with a bright row whose place is its class.
std::string stripes_csv(int rows, int classes) {
  std::string table = "label";
  for (int pixel = 0; pixel < 36; ++pixel) table += fmt::format(",pixel{}", pixel);
  table += "\n";
  for (int row = 0; row < rows; ++row) {
    table += std::to_string(row % classes);
    for (int pixel = 0; pixel < 36; ++pixel) {
      table += fmt::format(",{}", pixel / 6 == row % classes ? 200 + row % 50 : (row + pixel) % 40);
    }
    table += "\n";
  }
  return table;
}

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

}  // namespace

TEST_CASE("train makes a new run each time, and eval uses the newest") {
  const Workplace here;
  const Outcome first = here.succeed(quick + "--json");
  CHECK_THAT(first.err, mentions("bundled"));
  CHECK(first.err.find('\r') == std::string::npos);
  const std::vector<Json> lines = first.objects();
  REQUIRE(lines.size() == 3);
  CHECK(lines[1]["epoch"] == 2);
  CHECK(lines[2]["test_accuracy"] > 0.8);

  const Json second = here.result_of(quick + "--seed 1");
  const std::filesystem::path model = second["model"].get<std::string>();
  CHECK_FALSE(here.same_bytes(model, lines[2]["model"].get<std::string>()));
  CHECK(std::ranges::count(here.read(model.parent_path() / "metrics.csv"), '\n') == 3);
  CHECK(here.has(model.parent_path() / "report.html"));

  const Json tested = here.result_of("eval");
  CHECK(tested["model"] == second["model"]);
  CHECK(tested["test_accuracy"] == second["test_accuracy"]);
}

TEST_CASE("one seed gives one model file at any thread count") {
  const std::string model =
      GENERATE("--hidden 256 --dropout 0.1 --augment elastic", "--model cnn --channels 4,8");
  const Workplace here;
  here.succeed("train --epochs 1 --out one --threads 1 " + model);
  const Json trained = here.result_of("train --epochs 1 --out two --threads 2 " + model);
  CHECK(here.same_bytes("one/model.safetensors", "two/model.safetensors"));
  CHECK(here.result_of("eval --weights one")["test_loss"] == trained["test_loss"]);
}

TEST_CASE("every optimizer learns at its default rate") {
  const std::string name = GENERATE("sgd", "momentum", "adagrad", "rmsprop", "adam", "adamw");
  const std::string recipe = "train --hidden 32 --batch-size 64 --epochs 2 --augment none";
  CHECK(Workplace().result_of(recipe + " --optimizer " + name)["test_accuracy"] > 0.8);
}

TEST_CASE("batches of one sample, and of all") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  CHECK(here.result_of(quick + "--data data.csv --batch-size 1")["step"] == 2 * 40);
  CHECK(here.result_of(quick + "--data data.csv --batch-size full")["step"] == 2);
}

TEST_CASE("data without a test part is split, and eval keeps to what the model has not seen") {
  const Workplace here;
  here.write("data.csv", stripes_csv(100, 4));
  here.write("other.csv", stripes_csv(3, 3));
  const Outcome training = here.succeed(quick + "--data data.csv --batch-size 4 --seed 5");
  CHECK_THAT(training.err, mentions("4 classes") && mentions("held out"));

  CHECK(here.result_of("eval")["test_samples"] == 20);
  const Json other = here.result_of("eval --data other.csv");
  CHECK(other["test_samples"] == 3);
  CHECK(other["test_accuracy"] == 1);
  here.run("eval --data bundled").check_refused("the model takes [1, 6, 6]");

  here.write("data.csv", stripes_csv(100, 2));
  here.run("train --resume").check_refused("this data has changed");
}

TEST_CASE("flags override a preset") {
  const Recipe best = make_recipe({{"preset", "best"}});
  const Recipe changed = make_recipe({{"preset", "best"}, {"epochs", 3}, {"optimizer", "sgd"}});
  CHECK(changed.epochs == 3);
  CHECK(changed.hidden == best.hidden);
  CHECK(changed.lr == make_recipe({{"optimizer", "sgd"}}).lr);
  CHECK(changed.weight_decay == 0);
}

TEST_CASE("small data gets more epochs, unless they were given") {
  const auto epochs_for = [](const Json& flags, int64_t samples) {
    Recipe recipe = make_recipe(flags);
    settle_epochs(recipe, samples);
    return recipe.epochs;
  };
  CHECK(epochs_for(Json::object(), 60'000) == 20);
  CHECK(epochs_for(Json::object(), 4000) > 20);
  CHECK(epochs_for({{"epochs", 20}}, 4000) == 20);
}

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
  for (int wait = 0; wait < 30'000 && !here.has("run/checkpoint.safetensors"); ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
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

TEST_CASE("a bad flag or file gives one line with the cause, and leaves no run behind") {
  const auto [arguments, cause] = GENERATE(table<std::string, std::string>({
      {"train --frobnicate", "--frobnicate"},
      {"train --optimizer newton", "newton"},
      {"train --epochs 0", "--epochs"},
      {"train --epochs many", "--epochs"},
      {"train --lr nan", "--lr"},
      {"train --lr 0", "--lr"},
      {"train --batch-size 0", "--batch-size"},
      {"train --hidden 12,,3", "--hidden"},
      {"train --hidden 100000,100000", "more than"},
      {"train --dropout 1", "--dropout"},
      {"train --channels 8", "--model cnn"},
      {"train --patience 2", "--validation"},
      {"train --threads 0", "--threads"},
      {"train --data nowhere", "nowhere"},
      {"train --data mnist", "digits download"},
      {"train --data one_class.csv", "two classes"},
      {"train --out text", "text"},
      {"train --resume", "no run"},
      {"train --resume --out nowhere", "no run"},
      {"eval", "no model yet"},
      {"eval --weights text", "text"},
      {"predict", "IMAGE"},
      {"download --mirror nowhere", "https://"},
  }));
  CAPTURE(arguments);
  const Workplace here;
  here.write("text", "This is neither a folder nor a model.");
  here.write("one_class.csv", stripes_csv(20, 1));
  const Outcome outcome = here.run(arguments);
  outcome.check_refused(cause);
  CHECK(outcome.err.starts_with("error: "));
  CHECK(outcome.out.empty());
  CHECK((!here.has("runs") || is_empty(here / "runs")));
}

TEST_CASE("labels that look mistyped are named in a warning") {
  const Workplace here;
  const auto log_of = [&](const std::string& more_training_rows, const std::string& test_label) {
    std::string rows = "label,a,b,c,d\n";
    here.write("data/test.csv", rows + test_label + ",9,0,0,0\n");
    for (int i = 0; i < 10; ++i) rows += "cat,9,0,0,0\ndog,0,0,0,9\n";
    here.write("data/train.csv", rows + more_training_rows);
    return here.succeed(quick + "--data data").err;
  };
  CHECK_THAT(log_of(" cat ,9,0,0,0\n", "cat"), !mentions("warning"));
  CHECK_THAT(log_of("Cat,9,0,0,0\nCat,9,0,0,0\n", "cat"), mentions(R"("cat" and "Cat")"));
  CHECK_THAT(log_of("Total,90,0,0,90\n", "cat"), mentions(R"(one sample has the label "Total")"));
  CHECK_THAT(log_of("", "Dog"), mentions(R"("Dog" is in the test part)"));
}

TEST_CASE("a rate that is far too high stops the run, with no model") {
  const Workplace here;
  here.run("train --hidden 16 --optimizer sgd --lr 1e30 --out run").check_refused("learning rate");
  CHECK_FALSE(here.has("run/model.safetensors"));
}

TEST_CASE("help lists the commands and their flags") {
  const Workplace here;
  CHECK_THAT(here.succeed("--help").out, mentions("predict") && mentions("download"));
  CHECK_THAT(here.succeed("train --help").out, mentions("--resume") && mentions("rmsprop"));
  CHECK(here.run("").status == 2);
}

TEST_CASE("a model and a stopped run from the first release still work") {
  const Workplace here;
  copy(tapegrad::testing::test_file("reference/format-1"), here.path(),
       std::filesystem::copy_options::recursive);
  // PyTorch's scores for this model, from score_digits of interop/check.py.
  constexpr double loss = 0.313459, accuracy = 0.920;
  const Json scored = here.result_of("eval --weights digits-model.safetensors");
  CHECK(scored["test_loss"].get<double>() == Approx(loss).margin(1e-5));
  CHECK(scored["test_accuracy"].get<double>() == Approx(accuracy));

  const std::vector<Json> resumed = here.succeed("train --resume --out digits --json").objects();
  REQUIRE(resumed.size() == 2);
  CHECK(resumed[0]["epoch"] == 3);
  // Another instruction set rounds otherwise in each of the steps that were left.
  CHECK(resumed[1]["test_loss"].get<double>() == Approx(loss).margin(1e-3));
}

TEST_CASE("a model that describes more weights than it holds is refused before it is built") {
  const Workplace here;
  TensorFile file =
      load_safetensors(tapegrad::testing::test_file("reference/format-1/digits-model.safetensors"));
  Json architecture = Json::parse(file.metadata.at("architecture"));
  architecture["hidden"] = {15'000, 15'000};
  file.metadata["architecture"] = architecture.dump();
  save_safetensors(file, here / "model");
  here.run("eval --weights model").check_refused("describes more weights");
}
