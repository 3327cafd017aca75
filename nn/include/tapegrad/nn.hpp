#pragma once

#include <tapegrad/autograd.hpp>
#include <tapegrad/nn/activations.hpp>
#include <tapegrad/nn/channel_norm.hpp>
#include <tapegrad/nn/clone.hpp>
#include <tapegrad/nn/conv.hpp>
#include <tapegrad/nn/init.hpp>
#include <tapegrad/nn/linear.hpp>
#include <tapegrad/nn/module.hpp>
#include <tapegrad/nn/pool.hpp>
#include <tapegrad/nn/save.hpp>
#include <tapegrad/nn/sequential.hpp>
#include <tapegrad/nn/summary.hpp>
#include <tapegrad/nn/walk.hpp>
