#pragma once

#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>
#include <tapegrad/plot.hpp>
#include <tapegrad/tensor.hpp>
#include <tapegrad/train.hpp>
