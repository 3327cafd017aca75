#pragma once

#include <tapegrad/data/augment.hpp>
#include <tapegrad/data/batch.hpp>
#include <tapegrad/data/csv.hpp>
#include <tapegrad/data/dataset.hpp>
#include <tapegrad/data/handwriting.hpp>
#include <tapegrad/data/idx.hpp>
#include <tapegrad/data/load.hpp>
#include <tapegrad/data/loader.hpp>
#include <tapegrad/data/picture.hpp>
#include <tapegrad/data/table.hpp>
#include <tapegrad/data/transforms.hpp>
#include <tapegrad/tensor.hpp>
