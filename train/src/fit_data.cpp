#include "fit_data.hpp"

#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/nn/batch_group_norm.hpp>
#include <tapegrad/nn/walk.hpp>

namespace tapegrad {
namespace {

bool has_batch_norm(const nn::Module& model) {
  bool found = false;
  nn::walk(model, {.module = [&](const std::string&, nn::Module& module) {
             found = found || dynamic_cast<nn::BatchNorm*>(&module) != nullptr;
           }});
  return found;
}

bool ends_with_lone_sample(const data::DataLoader& loader) {
  return loader.size() > 1 && !loader.options().drop_last &&
         loader.dataset().size() % loader.options().batch_size == 1;
}

data::Batch join(data::Batch first, const data::Batch& second) {
  first.inputs = cat({first.inputs, second.inputs});
  if (first.targets.defined()) first.targets = cat({first.targets, second.targets});
  for (auto& [name, extra] : first.extras) extra = cat({extra, second[name]});
  return first;
}

}  // namespace

FitData::FitData(const nn::Module& model, data::DataLoader& loader, const FitOptions& options)
    : given_(loader), validation_(options.validation) {
  if (options.validation_split > 0) {
    data::Splits parts = data::split(loader.dataset(), options.validation_split);
    after_split_.emplace(std::move(parts.train), loader.options());
    validation_.emplace(std::move(parts.test));
  }
  joins_last_sample_ = has_batch_norm(model) && ends_with_lone_sample(this->loader());
}

bool FitData::for_each_batch(data::Shard shard, const Body& body) {
  data::DataLoader& batches = loader();
  for (auto next = batches.begin(shard); next != batches.end(); ++next) {
    data::Batch batch = *next;
    data::BatchPart part = next.part();
    if (joins_last_sample_ && batches.position().sample == batches.dataset().size() - 1) {
      // Only the last shard has the lone sample, and its own samples lie just before that one.
      if ((++next).part().samples > 0) batch = join(batch, *next);
      part.samples += next.part().samples;
      ++part.whole;
    }
    const bool is_last = batches.position().sample == 0;
    if (!body(batch, part, is_last) && !is_last) return false;
  }
  return true;
}

std::string FitData::describe() {
  const data::LoaderOptions& options = loader().options();
  return fmt::format("{} samples in {}batches of {}, {} for validation", loader().dataset().size(),
                     options.shuffle ? "shuffled " : "", int64_t{options.batch_size},
                     validation_ ? validation_->loader.dataset().size() : 0);
}

}  // namespace tapegrad
