#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/tensor/print.hpp>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

using tapegrad::detail::ParameterOwners;

class ModelListing final : public tapegrad::detail::Listing {
 public:
  ModelListing(const Module& model, const NamedTensors& parameters)
      : model_(ModuleAccess::anchor(model)) {
    for (const auto& [name, x] : parameters) {
      entries_.emplace(name, Entry{x.identity().owners, is_frozen(x)});
      serials_.insert(x.identity().owners->serial);
    }
  }

  void check_left_out(std::string_view op, std::span<const Tensor> parameters) const override {
    const Module* model = *model_;
    if (model == nullptr) return;
    std::unordered_map<const void*, std::string> paths;
    walk_quietly(*model, {.parameter = [&](const std::string& path, Tensor& x) {
      paths.emplace(x.id(), path);
    }});
    // The calls of a Layer are checked as they happen, and a part's surroundings are not its own.
    const detail::ModuleFacts& facts = ModuleAccess::facts(*model);
    const bool may_have_forgotten = !facts.was_called && !facts.has_parent;

    for (const Tensor& x : parameters) {
      const ParameterOwners& owners = *x.identity().owners;
      const auto path = paths.find(x.id());
      if (path == paths.end()) {
        if (!may_have_forgotten || owners.is_listed || owners.is_handled_by_user) continue;
        fail(op,
             "a parameter {} has a gradient, but no visit() and no optimizer lists it, so it would "
             "be neither trained nor saved. List it, or its layer, with v(\"name\", member); if it "
             "is meant to stay as it is, freeze it",
             x.shape());
      }
      if (serials_.contains(owners.serial) || !was_meant_to_train(path->second)) continue;
      fail(op,
           "\"{}\" was replaced or added after the optimizer got the model's parameters, so it "
           "would never be trained. Make a new optimizer, give the part to add_group, or freeze it",
           path->second);
    }
  }

 private:
  struct Entry {
    bool is_trained() const {
      const std::shared_ptr<ParameterOwners> alive = owners.lock();
      return alive != nullptr && alive->optimizers > 0;
    }

    std::weak_ptr<ParameterOwners> owners;
    bool was_frozen;
  };

  // Whether the parameter once of that name is trained or, if there was none, the whole model is.
  bool was_meant_to_train(const std::string& path) const {
    if (const auto old = entries_.find(path); old != entries_.end())
      return old->second.is_trained();
    return std::ranges::all_of(entries_, [](const auto& named) {
      return named.second.was_frozen || named.second.is_trained();
    });
  }

  std::shared_ptr<std::atomic<const Module*>> model_;
  std::map<std::string, Entry> entries_;
  std::unordered_set<uint64_t> serials_;
};

}  // namespace

void note_listing(const Module& model, const NamedTensors& parameters) {
  const auto listing = std::make_shared<ModelListing>(model, parameters);
  for (const NamedTensor& named : parameters) {
    ParameterOwners& owners = *named.tensor.identity().owners;
    const std::lock_guard lock(owners.mutex);
    owners.listing = listing;
  }
}

}  // namespace tapegrad::nn
