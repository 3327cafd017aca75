// The command line of `digits`. The commands themselves are in the folders named after them.
#include <tapegrad/tensor/threads.hpp>
#include <tapegrad/train/ranks.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <csignal>

#include "common/exit_status.hpp"
#include "common/flag_values.hpp"
#include "common/images.hpp"
#include "common/optimizers.hpp"
#include "common/recipe.hpp"
#include "compare/compare.hpp"
#include "download/download.hpp"
#include "eval/eval.hpp"
#include "predict/predict.hpp"
#include "train/train.hpp"

namespace digits {
namespace {

constexpr const char* data_help = "IDX folder, CSV, .npz, class folders, mnist or bundled";

/// Puts after a flag only the kind of its value.
struct PlainHelp : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
};

void offer(CLI::Option* option, const std::vector<std::string>& choices) {
  option->type_name(fmt::to_string(fmt::join(choices, "|")))
      ->check(CLI::IsMember(choices).description(""));
}

/// What the command line said, and how the command went.
struct Invocation {
  TrainOptions train;
  Json flags = Json::object();  ///< those of a recipe or a file that were given
  EvalOptions eval;
  PredictOptions predict;
  CompareOptions compare;
  std::string mirror = default_mirror;
  int status = 0;
};

/// Adds the flags of a recipe or a file. Only those that are given are noted, so that they can
/// override a preset, and be checked against a run that is resumed.
struct NotedFlags {
  CLI::App& command;
  Json& given;
  std::string group{};

  CLI::Option* add(
      const std::string& flag, const char* kind, const std::string& help,
      const std::function<Json(const std::string&, const std::string&)>& parse = {}) const {
    std::string field = flag.substr(2);
    std::ranges::replace(field, '-', '_');
    const auto note = [&given = given, flag, field, parse](const std::string& value) {
      given[field] = parse ? parse(flag, value) : Json(value);
    };
    return command.add_option_function<std::string>(flag, note, help)
        ->type_name(kind)
        ->group(group);
  }

  template <class T>
  void number(const std::string& flag, const char* kind, const std::string& help) const {
    add(flag, kind, help, parse_number<T>);
  }

  void choice(const std::string& flag, const std::vector<std::string>& names,
              const std::string& help) const {
    offer(add(flag, "", help), names);
  }
};

void add_file_flags(CLI::App& command, Json& given) {
  const NotedFlags flags{command, given, "Layout of a data file, where the file does not tell"};
  CLI::Option* label = flags.add("--label", "HEADING", "The column of labels", parse_heading);
  flags.add("--label-column", "N", "Or its place: 0 is the first, -1 the last", parse_column)
      ->excludes(label);
  flags.add("--separator", "CHAR|tab|space", "What parts the cells", parse_separator);
  flags.add("--header", "yes|no", "Whether the first row holds headings", parse_yes_or_no);
  flags.add("--pixel-range", "LOW,HIGH", "The values of black and white", parse_range);
  flags.add("--transposed", "yes|no", "Whether pixels are stored column by column",
            parse_yes_or_no);
}

void add_recipe_flags(CLI::App& command, Json& given) {
  NotedFlags flags{command, given, "Data"};
  flags.add("--data", "PATH", fmt::format("{} [bundled]", data_help), parse_source);
  flags.choice("--prepare", preparation_names(), "How image files become inputs [handwriting]");
  flags.choice("--augment", augmentation_names(), "Random distortion of each image [affine]");
  flags.number<double>("--validation", "FRACTION",
                       "Hold out this much, to score each epoch on [0]");

  flags.group = "Model";
  flags.choice("--preset", {"default", "best"}, "A whole recipe; other flags override its parts");
  flags.choice("--model", {"mlp", "cnn"}, "Fully connected, or convolutional [mlp]");
  flags.add("--hidden", "N,N,...", "Hidden layers, or \"none\" [512,256]", parse_widths);
  flags.add("--channels", "N,N,...", "A CNN's convolution blocks", parse_widths);
  flags.number<int64_t>("--kernel", "N", "The side of a CNN's kernels");
  flags.number<double>("--dropout", "P", "Dropout after each hidden layer [0]");

  flags.group = "Training";
  flags.choice("--optimizer", optimizer_names(), "The update rule [adamw]");
  flags.number<double>("--lr", "X", "The learning rate [one that suits the optimizer]");
  flags.number<double>("--weight-decay", "X",
                       "Pull of the weights towards 0 [0.01 for adamw, else 0]");
  flags.add("--batch-size", "N|full", "Images in each step [128]", parse_batch_size);
  flags.number<int64_t>("--epochs", "N", "Passes over the data [20; more if it makes few batches]");
  flags.choice("--schedule", schedule_names(), "How the rate changes [cosine]");
  flags.number<double>("--warmup", "FRACTION",
                       "The share of the steps in which the rate rises [0]");
  flags.number<double>("--label-smoothing", "X",
                       "The share of a label spread over all classes [0]");
  flags.number<int64_t>("--patience", "N",
                        "Stop after N epochs without a better validation accuracy");
  flags.number<int64_t>("--seed", "N", "One seed gives one model, at any thread count [0]");
}

template <class T>
void add_number(CLI::App& command, const std::string& flag, const char* kind, T& number,
                const char* help) {
  const auto note = [&number, flag](const std::string& text) {
    number = parse_number<T>(flag, text);
  };
  command.add_option_function<std::string>(flag, note, help)->type_name(kind);
}

// An empty word, as a misspelt shell variable gives, must not stand for the newest run.
void add_path(CLI::App& command, const std::string& flag, const char* kind,
              std::filesystem::path& path, const char* help) {
  const auto note = [&path, flag](const std::string& text) {
    if (text.empty()) throw BadValue(flag, "the path is empty");
    path = text;
  };
  command.add_option_function<std::string>(flag, note, help)->type_name(kind);
}

void use_threads(const std::string& text) {
  const auto count = parse_number<int64_t>("--threads", text);
  if (count < 1 || count > 4096) throw BadValue("--threads", "must be from 1 to 4096");
  set_num_threads(static_cast<int>(count));
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help, bool& json) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_flag("--json", json, "Print only JSON on stdout, an object a line");
  command.add_option_function<std::string>("--threads", use_threads, "Threads to use [every core]")
      ->type_name("N");
  return command;
}

void add_weights_flag(CLI::App& command, std::filesystem::path& weights) {
  add_path(command, "--weights", "FILE", weights,
           "A model, or the folder of its run [the newest run]");
}

void add_data_flag(CLI::App& command, std::string& data, const char* usual) {
  const auto note = [&data](const std::string& source) { data = absolute_source(source); };
  command
      .add_option_function<std::string>("--data", note, fmt::format("{} [{}]", data_help, usual))
      ->type_name("PATH");
}

void add_train(CLI::App& app, Invocation& call) {
  TrainOptions& options = call.train;
  CLI::App& command = add_command(app, "train", "Train a classifier", options.json);
  add_path(command, "--out", "DIR", options.out, "The folder of the run [a new one under runs/]");
  CLI::Option* resume =
      command.add_flag("--resume", options.resume, "Go on with the run in --out, or the newest");
  command.add_flag("--overwrite", options.overwrite, "Replace the run in --out")->excludes(resume);
  add_number(command, "--checkpoint-every", "SECONDS", options.checkpoint_every,
             "Time between saves [10]");
  add_recipe_flags(command, call.flags);
  add_file_flags(command, call.flags);
  command.footer("Defaults are in brackets; --model cnn and --preset best bring their own.");
  command.callback([&] { call.status = train(options, call.flags); });
}

void add_eval(CLI::App& app, Invocation& call) {
  EvalOptions& options = call.eval;
  CLI::App& command = add_command(app, "eval", "Measure a model's accuracy", options.json);
  add_weights_flag(command, options.weights);
  add_data_flag(command, options.data, "the data of its run");
  add_file_flags(command, call.flags);
  command.callback([&] { call.status = eval(options, call.flags); });
}

void add_predict(CLI::App& app, Invocation& call) {
  PredictOptions& options = call.predict;
  CLI::App& command = add_command(app, "predict", "Read the digits in images", options.json);
  command
      .add_option("IMAGE", options.images, "Photos, scans or drawings: PNG, JPEG, BMP, GIF, PNM")
      ->type_name("")
      ->required();
  add_weights_flag(command, options.weights);
  CLI::Option* multi = command.add_flag("--multi", options.multi, "Read a row of separate digits");
  CLI::Option* prepare = command.add_option("--prepare", options.prepare,
                                            "How image files become inputs [as in training]");
  offer(prepare->excludes(multi), preparation_names());
  add_number(command, "--top", "N", options.top, "How many guesses to list [3]");
  command.add_flag("--show", options.show, "Draw what the network saw");
  add_path(command, "--save-inputs", "DIR", options.save_inputs,
           "Save what the network saw, as PNG");
  command.callback([&] { call.status = predict(options); });
}

void add_compare(CLI::App& app, Invocation& call) {
  CompareOptions& options = call.compare;
  CLI::App& command =
      add_command(app, "compare", "Race optimizers and batch sizes in a report", options.json);
  add_data_flag(command, options.data, "bundled");
  add_path(command, "--out", "DIR", options.out,
           "The folder for report.html [a new one under runs/]");
  add_file_flags(command, call.flags);
  command.callback([&] {
    options.file.update(call.flags);
    compare(options);
  });
}

void add_download(CLI::App& app, Invocation& call) {
  CLI::App& command = *app.add_subcommand("download", "Fetch all of MNIST, for --data mnist");
  command.add_option("--mirror", call.mirror, fmt::format("Where from [{}]", default_mirror))
      ->type_name("URL");
  command.callback([&] {
    download(call.mirror, mnist_files, mnist_folder());
    print_line(fmt::format("MNIST is in {}", printable(mnist_folder().string())));
    print_line("train on it with: digits train --data mnist");
  });
}

int refuse_usage(const std::exception& error) {
  print_error(fmt::format("{} (see --help)", error.what()));
  return exit_bad_usage;
}

int run(int argc, char** argv) {
  CLI::App app("Train a network to read handwritten digits, and try it on your own.", "digits");
  app.set_version_flag("--version", "digits " DIGITS_VERSION);
  app.formatter(std::make_shared<PlainHelp>());
  app.get_formatter()->column_width(32);
  app.require_subcommand(0, 1);
  Invocation call;
  for (const auto add : {add_train, add_eval, add_predict, add_compare, add_download}) {
    add(app, call);
  }
  app.parse_complete_callback([&] {
    if (launched_ranks() > 1 && !app.got_subcommand("train")) {
      throw CLI::ValidationError("mpirun", "only `digits train` runs on several ranks");
    }
  });
  app.footer(
      "Examples:\n"
      "  digits train                  a few seconds, on the bundled digits\n"
      "  digits predict photo.jpg      with the model of the newest run\n"
      "  digits download && digits train --data mnist --model cnn\n"
      "  digits train --help           every flag of a command");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return refuse_usage(error);
  } catch (const BadValue& error) {
    return refuse_usage(error);
  }
  if (!app.get_subcommands().empty()) return call.status;
  std::fputs(app.help().c_str(), stderr);
  return exit_bad_usage;
}

}  // namespace
}  // namespace digits

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error, like a full disk
  try {
    return digits::run(argc, argv);
  } catch (const std::bad_alloc&) {
    digits::print_error("out of memory; try smaller batches, layers or data");
  } catch (const std::exception& error) {
    digits::print_error(digits::with_flag_names(error.what()));
  }
  return digits::exit_failed;
}
