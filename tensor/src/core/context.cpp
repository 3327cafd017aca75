#include <tapegrad/tensor/context.hpp>

namespace tapegrad::detail {

thread_local constinit Context context;

}  // namespace tapegrad::detail
