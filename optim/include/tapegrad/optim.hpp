#pragma once

#include <tapegrad/autograd.hpp>
#include <tapegrad/optim/accumulator.hpp>
#include <tapegrad/optim/clip.hpp>
#include <tapegrad/optim/lbfgs.hpp>
#include <tapegrad/optim/minimize.hpp>
#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/optim/parameter_lists.hpp>
#include <tapegrad/optim/rule.hpp>
#include <tapegrad/optim/rules.hpp>
#include <tapegrad/optim/schedule.hpp>
#include <tapegrad/optim/weight_average.hpp>
