#include "common/recipe.hpp"
#include "program.hpp"
#include "tables.hpp"

using namespace digits;
using namespace digits::testing;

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

TEST_CASE("numbers on the command line are decimal") {
  const Workplace here;
  here.write("data.csv", stripes_csv(50, 2));
  const Json trained = here.result_of(
      "train --data data.csv --out run --model cnn --channels 02 --kernel 011 --hidden 010 "
      "--epochs 010 --batch-size 020 --seed 010 --validation 00.2 --patience 019 --lr +1e-2 "
      "--checkpoint-every 09 --threads 08");
  CHECK(trained["epoch"] >= 1);
  const Json recipe = Json::parse(here.read("run/recipe.json"));
  const Json expected{{"kernel", 11}, {"hidden", {10}}, {"epochs", 10}, {"batch_size", 20},
                      {"seed", 10},   {"patience", 19}, {"lr", 0.01}};
  for (const auto& field : expected.items()) CHECK(recipe.at(field.key()) == field.value());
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

TEST_CASE("a bad flag or file gives one line with the cause, and leaves no run behind") {
  const auto [arguments, cause] = GENERATE(table<std::string, std::string>({
      {"train --frobnicate", "--frobnicate"},
      {"train --optimizer newton", "newton"},
      {"train --epochs 0", "--epochs"},
      {"train --epochs many", "--epochs"},
      {"train --epochs 0x10", "--epochs"},
      {"train --seed ''", "--seed"},
      {"train --lr 0,01", "--lr"},
      {"train --resume --out ''", "empty"},
      {"eval --weights ''", "empty"},
      {"train --label-column last", "--label-column"},
      {"train --separator ab", "--separator"},
      {"train --pixel-range 16,0", "--pixel-range"},
      {"train --header maybe", "--header"},
      {"train --transposed yes", "only to CSV"},
      {"train --data pointer", "Git LFS"},
      {"train --data one.npy", "a .npy file"},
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
  here.write("pointer",
             "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n");
  save_npy(zeros({10, 6, 6}, DType::u8), here / "one.npy");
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
    here.write("data/test.csv", rows + test_label + ",8,0,0,0\n");
    for (int i = 0; i < 10; ++i) rows += "cat,9,0,0,0\ndog,0,0,0,9\n";
    here.write("data/train.csv", rows + more_training_rows);
    return here.succeed(quick + "--data data --pixel-range 0,255").err;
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
