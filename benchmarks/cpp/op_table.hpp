#pragma once

#include <map>

#include "op_inputs.hpp"

// The ops of the sweep, by name. Each table is compiled once for each library.
namespace bench {

enum class Kind { differentiable, constant, random };

struct Op {
  Tensor (*compute)(const Inputs&);
  Kind kind = Kind::differentiable;
};

#define OF(...) [](const Inputs& in) -> Tensor { return __VA_ARGS__; }
#define VALUES(call) EITHER((call.values), (std::get<0>(call)))

using Ops = std::map<std::string, Op>;

Ops elementwise_ops();
Ops array_ops();
Ops network_ops();

}  // namespace bench
