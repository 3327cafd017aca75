#pragma once

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/npy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>
#include <tapegrad/tensor/safetensors.hpp>
#include <tapegrad/tensor/tensor.hpp>
#include <tapegrad/tensor/threads.hpp>
#include <tapegrad/tensor/weights.hpp>
