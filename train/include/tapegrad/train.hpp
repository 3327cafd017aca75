#pragma once

#include <tapegrad/train/data_parallel.hpp>
#include <tapegrad/train/evaluate.hpp>
#include <tapegrad/train/fit.hpp>
#include <tapegrad/train/history.hpp>
#include <tapegrad/train/metrics.hpp>
#include <tapegrad/train/progress.hpp>
#include <tapegrad/train/ranks.hpp>
#include <tapegrad/train/save_all.hpp>
#include <tapegrad/train/step.hpp>
