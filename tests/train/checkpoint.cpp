#include <tapegrad/tensor/files.hpp>

#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

constexpr int64_t steps_in_all = 4 * 3;

/// A run with every kind of state: dropout, batch norm, shuffling, a last batch of one, a schedule
/// that also watches for a plateau, validation and best weights.
struct Training {
  explicit Training(const std::filesystem::path& checkpoint, uint64_t seed = 0) {
    manual_seed(seed);
    model = {nn::Linear{2, 8}, nn::BatchNorm1d{8}, nn::Dropout{0.3}, nn::Linear{8, 2}};
    adam.emplace(model.parameters(), optim::AdamOptions{.lr = 0.1});
    loader.emplace(quadrants(25), data::LoaderOptions{.batch_size = 8, .shuffle = true});
    options = {.epochs = 4,
               .schedule = schedule,
               .metrics = {metrics::accuracy()},
               .validation = quadrants(40),
               .keep_best = true,
               .checkpoint = {.path = checkpoint},
               .quiet = true};
  }

  static optim::Schedule schedule(int64_t steps) {
    optim::Schedule both = optim::cosine(steps);
    both.plateau = {.factor = 0.5, .patience = 0};
    return both;
  }

  History fit() { return tapegrad::fit(model, loss, *adam, *loader, options); }
  History fit_until(int64_t step) {
    options.stop_when = [step](const StepRecord& record) { return record.step == step; };
    return fit();
  }
  void at_step(int64_t step, const std::function<void()>& action) {
    options.on_step = [step, action](const StepRecord& record) {
      if (record.step == step) action();
    };
  }

  void use_samples(const data::Dataset& samples) {
    loader = data::DataLoader(samples, loader->options());
  }
  void replace_model(nn::Sequential other) {
    model = std::move(other);
    adam.emplace(model.parameters(), optim::AdamOptions{.lr = 0.1});
  }

  nn::Sequential model;
  Loss loss = cross_entropy;
  std::optional<optim::Adam> adam;
  std::optional<data::DataLoader> loader;
  FitOptions options;
};

/// Goes on from the checkpoint with another seed, which it must override.
void check_resumes_exactly(const std::filesystem::path& checkpoint, int64_t steps_left) {
  Training unbroken("");
  const History expected = unbroken.fit();
  const RandomState random_at_end = random_state();

  Training resumed(checkpoint, 99);
  int64_t steps_taken = 0;
  resumed.options.on_step = [&](const StepRecord&) { ++steps_taken; };
  const History history = resumed.fit();

  CHECK(steps_taken == steps_left);
  CHECK(random_state() == random_at_end);
  check_same_state(resumed.model, unbroken.model);
  CHECK(history.best_epoch == expected.best_epoch);
  CHECK(std::ranges::equal(history.steps, expected.steps, [](const auto& a, const auto& b) {
    return a.step == b.step && a.loss == b.loss && a.lr == b.lr;
  }));
  CHECK(std::ranges::equal(history.epochs, expected.epochs, [](const auto& a, const auto& b) {
    return a.train == b.train && a.validation == b.validation;
  }));
}

/// While it lives, the signal has that handler.
struct Handling {
  Handling(int signal, void (*handler)(int)) : signal(signal), old(std::signal(signal, handler)) {}
  ~Handling() { std::signal(signal, old); }
  int signal;
  void (*old)(int);
};

/// While it lives, writing a file fails after its first few bytes.
struct FullDisk {
  FullDisk() {
    getrlimit(RLIMIT_FSIZE, &old);
    const rlimit small{100, old.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &old); }
  Handling no_signal{SIGXFSZ, SIG_IGN};
  rlimit old{};
};

data::Dataset on_demand(const data::Dataset& samples) {
  return data::Dataset::from_batches(samples.size(),
                                     [samples](auto indices) { return samples.batch(indices); });
}

data::Dataset with_one_label_flipped(const data::Dataset& samples, int64_t index) {
  const auto [inputs, labels] = samples.all();
  assign(labels[index], 1 - labels[index]);
  return {inputs, labels};
}

volatile std::sig_atomic_t signals_passed_on = 0;

}  // namespace

TEST_CASE("a run that stops after any step resumes bit for bit") {
  const int64_t step = GENERATE(range<int64_t>(1, steps_in_all + 1));
  const TemporaryFolder folder;
  Training(folder / "run").fit_until(step);
  check_resumes_exactly(folder / "run", steps_in_all - step);
}

TEST_CASE("a run that dies resumes from its last periodic checkpoint") {
  const int64_t step = GENERATE(2, 4, 6, 7);
  const TemporaryFolder folder;
  Training training(folder / "run");
  training.options.checkpoint.every_seconds = 0;
  training.at_step(step, [] { throw std::runtime_error("died"); });
  CHECK_THROWS_WITH(training.fit(), "died");
  check_resumes_exactly(folder / "run", steps_in_all - (step - 1));
}

TEST_CASE("SIGINT and SIGTERM save, and then take their usual effect") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  const bool pass_on = GENERATE(true, false);
  signals_passed_on = 0;
  const Handling usual(signal, [](int) { signals_passed_on = signals_passed_on + 1; });
  const TemporaryFolder folder;
  Training training(folder / "run");
  training.options.checkpoint.pass_on_signals = pass_on;
  training.at_step(5, [&] { std::raise(signal); });

  CHECK(training.fit().ending == Ending::interrupted);
  CHECK(signals_passed_on == (pass_on ? 1 : 0));
  check_resumes_exactly(folder / "run", steps_in_all - 5);
}

TEST_CASE("a signal that is ignored stays ignored") {
  const Handling ignoring(SIGINT, SIG_IGN);
  const TemporaryFolder folder;
  Training training(folder / "run");
  training.at_step(5, [] { std::raise(SIGINT); });
  CHECK(training.fit().ending == Ending::completed);
}

TEST_CASE("when the disk fills up, training goes on and the last checkpoint stays good") {
  const TemporaryFolder folder;
  Training training(folder / "run");
  training.options.checkpoint.every_seconds = 0;
  std::optional<FullDisk> full;
  training.at_step(11, [&] { full.emplace(); });
  const History history = training.fit();
  full.reset();
  CHECK(history.ending == Ending::completed);
  check_resumes_exactly(folder / "run", steps_in_all - 10);
}

TEST_CASE("a checkpoint that cannot be written is reported at the first step") {
  const TemporaryFolder folder;
  Training training(folder / "missing" / "run");
  CHECK_THROWS_WITH(training.fit(), mentions("missing"));
  CHECK(training.adam->steps() == 1);
}

TEST_CASE("fit refuses a file that is not its own checkpoint, and leaves it alone") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "run";
  Training(path).fit_until(2);
  Training other(path);
  std::string complaint;

  SECTION("other batches") {
    other.loader.emplace(quadrants(25), data::LoaderOptions{.batch_size = 5, .shuffle = true});
    complaint = "batches of 8";
  }
  SECTION("another model") {
    other.model.add(nn::Linear{2, 2});
    complaint = "4.weight";
  }
  SECTION("weights alone") {
    nn::save(other.model, path);
    complaint = "is not a checkpoint";
  }
  SECTION("damage") {
    std::string bytes = read_file(path);
    bytes.back() ^= 1;
    write_file(path, bytes);
    complaint = "checksum";
  }
  const std::string before = read_file(path);
  CHECK_THROWS_WITH(other.fit(), mentions(complaint));
  CHECK((read_file(path) == before));
}

TEST_CASE("a finished run can be given more epochs, and carries state of the user's own") {
  const TemporaryFolder folder;
  Training first(folder / "run");
  first.options.checkpoint.on_save = [](TensorFile& file) { file.metadata["mine"] = "kept"; };
  first.fit();

  Training longer(folder / "run");
  std::string mine;
  longer.options.checkpoint.on_load = [&](const TensorFile& file) {
    mine = file.metadata.at("mine");
  };
  longer.options.epochs = 6;
  CHECK(longer.fit().epochs.size() == 6);
  CHECK(longer.adam->steps() == 6 * 3);
  CHECK(mine == "kept");
}

TEST_CASE("fit refuses the checkpoint of another run, and names what has changed") {
  const bool is_finished = GENERATE(true, false);
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "run";
  Training(path).fit_until(is_finished ? 0 : 5);
  const std::string saved = read_file(path);

  const auto check_refused = [&](const char* complaint,
                                 const std::function<void(Training&)>& change) {
    Training other(path);
    change(other);
    const nn::Sequential before = nn::clone(other.model);
    CHECK_THROWS_WITH(other.fit(), mentions(complaint));
    CHECK(other.adam->steps() == 0);
    check_same_state(other.model, before);
    CHECK((read_file(path) == saved));
  };
  check_refused("the training targets have changed",
                [](Training& t) { t.use_samples(with_one_label_flipped(quadrants(25), 13)); });
  check_refused("the training inputs have changed", [](Training& t) {
    t.use_samples({2 * quadrants(25).all().inputs, quadrants(25).targets()});
  });
  check_refused("the validation targets have changed", [](Training& t) {
    t.options.validation = with_one_label_flipped(quadrants(40), 39);
  });
  check_refused("lr was 0.1 and is now 0.2", [](Training& t) { t.adam->set_lr(0.2); });
  check_refused("beta2 was 0.999 and is now 0.9", [](Training& t) {
    t.adam.emplace(t.model.parameters(), optim::AdamOptions{.lr = 0.1, .beta2 = 0.9});
  });
  check_refused("is now frozen", [](Training& t) { nn::freeze(t.model[0]); });
  check_refused("max_grad_norm was 0", [](Training& t) { t.options.max_grad_norm = 1; });
  check_refused("the schedule has changed", [](Training& t) {
    t.options.schedule = [](int64_t steps) { return Training::schedule(2 * steps); };
  });
  check_refused("past this run's 3", [](Training& t) { t.options.epochs = 1; });
  check_refused("the loss or the model has changed", [](Training& t) {
    t.loss = [](const Tensor& y, const Tensor& labels) {
      return cross_entropy(y, labels, {.label_smoothing = 0.1});
    };
  });
  check_refused("the loss or the model has changed", [](Training& t) {
    t.replace_model({nn::Linear{2, 8}, nn::BatchNorm1d{8}, nn::Dropout{0.4}, nn::Linear{8, 2}});
  });
  check_refused("the loss or the model has changed", [](Training& t) {
    t.replace_model({nn::Linear{2, 8}, nn::BatchNorm1d{8}, nn::Tanh{}, nn::Linear{8, 2}});
  });
}

TEST_CASE("a checkpoint notices one changed sample among many, also if read on demand") {
  const bool is_in_memory = GENERATE(true, false);
  const data::Dataset samples = quadrants(is_in_memory ? 5000 : 1000);
  const TemporaryFolder folder;
  const auto run = [&](const data::Dataset& set) {
    Training training(folder / "run");
    training.use_samples(is_in_memory ? set : on_demand(set));
    training.options.stop_when = [](const StepRecord&) { return true; };
    return training.fit().steps.size();
  };
  CHECK(run(samples) == 1);
  CHECK_THROWS_WITH(run(with_one_label_flipped(samples, 937)), mentions("training targets"));
  CHECK(run(samples) == 2);
}

TEST_CASE("a checkpoint does not refuse its own run") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "run";

  SECTION("whose callback changed the rate, in the same process or another") {
    Training training(path);
    training.at_step(2, [&] { training.adam->set_lr(0.05); });
    training.fit_until(4);
    training.fit_until(6);
    CHECK(Training(path).fit().ending == Ending::completed);
  }
  SECTION("whose loss and samples have noise from a generator of their own") {
    int draws = 0;
    for (const int64_t last_step : {4, 8}) {
      Training training(path);
      training.loss = [&](const Tensor& y, const Tensor& labels) {
        return cross_entropy(y, labels) * (1 + std::sin(++draws) / 2);
      };
      training.use_samples(data::Dataset::from_samples(25, [&](int64_t i) {
        return data::Sample{full({2}, std::sin(++draws)), tensor(i % 2)};
      }));
      CHECK(training.fit_until(last_step).steps.back().step == last_step);
    }
  }
  SECTION("nor, on request, a changed one") {
    Training(path).fit_until(4);
    Training slower(path);
    slower.adam->set_lr(0.01);
    slower.options.checkpoint.allow_changes = true;
    const History history = slower.fit_until(5);
    CHECK(history.steps.at(0).lr == 0.1);
    CHECK(history.steps.at(4).lr <= 0.01);
  }
}

TEST_CASE("a checkpoint keeps parameters that the optimizer trains beside the model's") {
  const TemporaryFolder folder;
  const auto offset_after = [&](int64_t epochs, const std::filesystem::path& path) {
    Slope model;
    const Tensor offset = parameter(zeros({1}));
    optim::Sgd sgd({{"w", model.w}, {"offset", offset}}, {.lr = 0.01});
    data::DataLoader loader(line(4, 2));
    const auto loss = [&](const Tensor& y, const Tensor& t) { return mse_loss(y + offset, t); };
    fit(model, loss, sgd, loader, {.epochs = epochs, .checkpoint = {.path = path}, .quiet = true});
    return offset.item<double>();
  };
  offset_after(2, folder / "run");
  CHECK(offset_after(4, folder / "run") == offset_after(4, ""));
}
