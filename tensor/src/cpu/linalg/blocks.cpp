#include "cpu/linalg/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/linalg/blocks.cpp"
#include <hwy/foreach_target.h>

#include "cpu/linalg/dot-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void update_vectors(const RowUpdate<T> update) {
  for_each_vector<T>(update.others.columns, [&](auto at) {
    Vec<T> rest = at.load(update.row);
    for (int64_t k = 0; k < update.others.rows; ++k)
      rest = rest - at.load(update.others.at(k, 0)) * update.weights[k * update.weight_stride];
    at.store(update.divisor == 1 ? rest : rest / update.divisor, update.row);
  });
}

void update_f32(const RowUpdate<float>& update) { update_vectors(update); }
void update_f64(const RowUpdate<double>& update) { update_vectors(update); }
float dot_f32(const float* a, const float* b, int64_t count) { return dot_vectors(a, b, count); }
double dot_f64(const double* a, const double* b, int64_t count) { return dot_vectors(a, b, count); }

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(update_f32);
HWY_EXPORT(update_f64);
HWY_EXPORT(dot_f32);
HWY_EXPORT(dot_f64);

void update_long_row(const RowUpdate<float>& update) { HWY_DYNAMIC_DISPATCH(update_f32)(update); }
void update_long_row(const RowUpdate<double>& update) { HWY_DYNAMIC_DISPATCH(update_f64)(update); }

float dot(const float* a, const float* b, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(dot_f32)(a, b, count);
}
double dot(const double* a, const double* b, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(dot_f64)(a, b, count);
}

}  // namespace tapegrad::cpu
#endif
