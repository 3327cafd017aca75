#pragma once

#include <tapegrad/data/dataset.hpp>

namespace digits {

/// The digits of sample/, which are built into the program so that it finds them anywhere.
tapegrad::data::Splits bundled_digits();

}  // namespace digits
