#pragma once

#include <tapegrad/tensor/kernels/elementwise.hpp>

#include "cpu/elementwise/map.hpp"

// The kernel of each element-wise function, for this processor.
namespace tapegrad::cpu {

struct FunctionKernel {
  MapKernel kernel;  ///< null for a conversion, which is a copy
  DType result_type;
  int64_t cost;  ///< the work for one element, counted in additions
};

/// For the dtypes of the first and the last operand. Throws if the function does not take them.
FunctionKernel find_kernel(kernels::Function function, DType first, DType last);

MapKernel floating_kernel(kernels::Unary function, DType dtype);
MapKernel floating_kernel(kernels::Binary function, DType dtype);
MapKernel floating_kernel(kernels::Ternary function, DType dtype);
/// These two give null for a function that integers lack.
MapKernel integer_kernel(kernels::Unary function, DType dtype);
MapKernel integer_kernel(kernels::Binary function, DType dtype);
MapKernel comparison_kernel(kernels::Comparison function, DType a, DType b);
MapKernel where_kernel(DType dtype);

}  // namespace tapegrad::cpu
